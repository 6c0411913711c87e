"""Writes a `repo` task: the files of its project, its reference and its checks.

The Python that a contestant reads is copied from this package's own source by `source_of`, which keeps its
layout. No contestant reads a reference script, so that is left to `assemble`.
"""

import ast
import functools
import inspect
import random
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType
from typing import Any

from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.kit import Draft, paragraphs, python_block
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._threads import IMPORTING_OR_PARSING

Files = dict[str, str]
Check = dict[str, Any]
"""Has any of `run`, `stdin`, `files` and `read`, as in a task file."""

_LIBRARY = {"datetime": "datetime", "timedelta": "datetime", "Path": "pathlib", "SimpleNamespace": "types"}
"""The module of each name that projects import from the standard library."""


def repo_task(
    title: str, job: str, files: Files, reference: Files, checks: list[Check], apply: str = ""
) -> Draft:
    """The job is done by putting the `reference` files in place, and then running the command `apply`."""

    def listed(files: Files) -> str:
        return paragraphs(*(f"### `{path}`\n\n{fenced(text)}" for path, text in sorted(files.items())))

    def generate_checks(rng: random.Random) -> Iterator[Check]:
        yield from checks

    changed = {path: text for path, text in reference.items() if text != files.get(path)}
    sections = {"Job": job, "Files": listed(files), "Reference": listed(changed)}
    sections |= {"Apply": fenced(apply, "bash")} if apply else {}
    return Draft(title, sections | {"Checks": python_block(generate_checks=generate_checks)})


def reference_script(main: Callable[[], None]) -> str:
    return f"{assemble(main=main)}\nmain()\n"


def source_of(*functions: Callable[..., object]) -> str:
    """The functions as they are written, with docstrings and comments, but without annotations."""
    return "\n\n".join(_source(inspect.unwrap(function).__code__) for function in functions)


def body_of(function: Callable[..., object]) -> str:
    return textwrap.dedent(source_of(function).partition(":\n")[2])


@functools.cache
def _source(function: CodeType) -> str:
    """The code must be ASCII, and each annotation must stand on one line."""
    code = textwrap.dedent(inspect.getsource(function))
    lines = code.splitlines(keepends=True)
    found = [
        (annotation, sign)
        for node in _nodes(code)
        for field, sign in (("annotation", ": "), ("returns", " -> "))
        if (annotation := getattr(node, field, None))
    ]
    for annotation, sign in sorted(found, key=lambda each: -each[0].col_offset):
        line = lines[annotation.lineno - 1]
        line = line[: annotation.col_offset].removesuffix(sign) + line[annotation.end_col_offset :]
        # A name that was only declared leaves nothing.
        lines[annotation.lineno - 1] = "" if line.strip().isidentifier() else line
    return "".join(lines)


def python_file(code: str, exports: Mapping[str, Iterable[str]], docstring: str = "") -> str:
    """Puts above the code the imports that it needs. `exports` has the names in the project's modules."""
    nodes = _nodes(code)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    needed = {name.id for name in names} - bound
    standard = [f"import {name}" for name in sorted(needed & sys.stdlib_module_names - set(_LIBRARY))]
    standard += [f"from {module} import {name}" for name, module in _LIBRARY.items() if name in needed]
    own = [
        f"from {module} import {', '.join(used)}"
        for module in sorted(exports)
        if (used := sorted(needed.intersection(exports[module])))
    ]
    head = paragraphs(docstring and f'"""{docstring}"""', "\n".join(standard), "\n".join(own))
    return f"{head}\n\n\n{code}".strip() + "\n"


def _nodes(code: str) -> list[ast.AST]:
    with IMPORTING_OR_PARSING:
        return list(ast.walk(ast.parse(code)))


def invent_words(rng: random.Random, count: int, syllables: int = 2) -> list[str]:
    """Distinct, pronounceable and in lower case."""
    found: dict[str, None] = {}
    while len(found) < count:
        body = "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(syllables))
        found[body + rng.choice("klmnrx")] = None
    return list(found)


def as_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
