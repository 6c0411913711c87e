"""A built-in task, and what families share to assemble one from rules."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Composition:
    """The parts of a task file. It has no repr, since tracebacks would print the task."""

    family: str
    title: str
    spec: str
    reference: str
    generator: str
    naive: str | None = None
    """A correct, straightforward `solve`. On a hard task it is too slow for the large cases."""

    def task_file(self) -> str:
        return (
            f"# {self.title}\n\nFamily: {self.family}\n\n"
            f"## Spec\n\n{self.spec.strip()}\n\n"
            f"## Reference\n\n```python\n{self.reference.strip()}\n```\n\n"
            f"## Generator\n\n```python\n{self.generator.strip()}\n```\n"
        )


@dataclass(frozen=True, repr=False)
class Rule:
    """A sentence of the spec with the code that does what it says. The default is a rule that is absent."""

    sentence: str = ""
    code: str = ""
    naive: str = ""
    """The same rule for the straightforward solution, where that needs other code."""


def fill(template: str, /, **parts: object) -> str:
    """Dedent a code template and replace each `$name` in it.

    A `$name` alone on its line takes a block of code, dedented and then indented to match;
    an empty block removes the line. Parts are not searched for further names.
    """

    def replace(match: re.Match[str]) -> str:
        if match["inline"]:
            return str(parts[match["inline"]])
        block = _tidy(str(parts[match["block"]]))
        return textwrap.indent(block, match["indent"]) + "\n" if block else ""

    pattern = r"(?m)^(?P<indent> *)\$(?P<block>\w+)\n|\$(?P<inline>\w+)"
    return re.sub(pattern, replace, _tidy(template) + "\n").rstrip()


def lines(blocks: Iterable[str]) -> str:
    """Blocks of code, each dedented, one after another. Empty ones are left out."""
    return "\n".join(filter(None, map(_tidy, blocks)))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items if item)


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(filter(None, items), 1))


def _tidy(code: str) -> str:
    return textwrap.dedent(code).strip("\n").rstrip()
