"""The program that a sample stands for on a public problem."""

import ast

from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._languages.python import PYTHON, syntax
from pytest_unbenchmaxxed._records import Answer


def program_of(sample: Answer, problem: Problem) -> str | None:
    """A solution as it is, and a completion after the prompt, as their own tools run them.

    None for a sample that is empty or a chat reply, which the reader of replies then gets.
    """
    program = text = sample.text
    if sample.sample == "completion":
        is_bare_body = not problem.preamble and text.lstrip("\r\n")[:1].isspace()
        program = (
            _signature(problem)
            if is_bare_body and not PYTHON.defines(text, problem.function)
            else problem.preamble
        ) + text
    return None if not text.strip() or ("```" in text and PYTHON.syntax_error(program)) else program


def _signature(problem: Problem) -> str:
    """MBPP's prompts are no code that a body could follow."""
    definition = syntax.functions(syntax.parse(problem.reference)).get(problem.function)
    return f"def {problem.function}({ast.unparse(definition.args)}):\n" if definition else ""
