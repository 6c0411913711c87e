"""Reads a file of problems as rows, and tells which data set each row is from."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._replies import clean_text

MAX_BYTES = 100_000_000
READ = (
    "--ubx-tasks reads Markdown task files, task packs, and HumanEval, HumanEval+, MBPP or MBPP+ as JSON or "
    "JSON Lines, plain or gzipped (docs/tasks.md)"
)

_GZIP = b"\x1f\x8b"
# Joined files keep their byte order marks, and DOS's `copy` ends them with ^Z.
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_NOT_DATA = {
    "version https://git-lfs": "a Git LFS pointer, not the data: run `git lfs pull`",
    "<": "a web page or XML, not the data: download the raw file",
}
_TYPES: dict[type, str] = {str: "text", list: "a list"}
_OTHER_FORMATS = {
    "SWE-bench": ("instance_id", "problem_statement"),
    "LiveCodeBench": ("question_content",),
    "BigCodeBench": ("complete_prompt",),
    "MultiPL-E": ("stop_tokens", "tests"),
    "HumanEval-X or HumanEvalPack": ("declaration", "example_test"),
    "ClassEval": ("skeleton", "class_name"),
    "APPS or TACO": ("input_output", "solutions"),
    "CodeContests": ("public_tests", "private_tests"),
    "CRUXEval": ("code", "input", "output"),
    "DS-1000": ("code_context", "reference_code"),
    "OpenAI Evals": ("input", "ideal"),
    "promptfoo": ("prompts", "providers"),
    "Inspect": ("input", "target"),
    "answers (a file of samples, for --ubx-samples)": ("task_id", "completion"),
    "answers (a file of solutions, for --ubx-samples)": ("task_id", "solution"),
}


@dataclass(frozen=True)
class Form:
    """The fields by which a data set's rows are known."""

    name: str
    needed: dict[str, type]
    optional: dict[str, type]
    """The other fields that are read, or known not to bear on grading."""


_CODE: dict[str, type] = {"prompt": str, "canonical_solution": str, "entry_point": str}
_ASSERTS: dict[str, type] = {"code": str, "test_list": list}
_MORE_ASSERTS: dict[str, type] = {
    "test_setup_code": str,
    "test_imports": list,
    "challenge_test_list": list,
    "test": str,
    "source_file": object,
}
PLUS = Form(
    "HumanEval+ or MBPP+",
    _CODE | {"base_input": list, "plus_input": list},
    # `base_input` holds the inputs of `test` and `assertion`. `contract` chose the other inputs.
    dict.fromkeys(("atol", "contract", "test", "assertion"), object),
)
HUMANEVAL = Form("HumanEval", _CODE | {"test": str}, {})
MBPP = Form("MBPP", {"text": str} | _ASSERTS, _MORE_ASSERTS)
SANITIZED = Form("sanitized MBPP", {"prompt": str} | _ASSERTS, _MORE_ASSERTS)


@dataclass(frozen=True, repr=False)
class ProblemRow:
    name: str
    form: Form
    fields: dict[str, Any]

    def unread(self) -> set[str]:
        """The names of its fields that mean nothing here."""
        return self.fields.keys() - {"task_id", *self.form.needed, *self.form.optional}


def read_rows(path: Path) -> list[ProblemRow]:
    """Raises `UsageError`, with the line, unless every row is a problem with a name of its own."""
    rows: dict[str, ProblemRow] = {}
    for line, value in json_values(path, MAX_BYTES):
        items = _unwrapped(value, path)
        for number, item in enumerate(items, 1):
            place = f"{path}, line {line}" if item is value else f"{path}, item {number} from line {line} on"
            row = _row(item, line if item is value else len(rows) + 1, place)
            if rows.setdefault(row.name, row) is not row:
                raise UsageError(f"{place}: its task_id was used before; give each problem its own")
    if not rows:
        raise UsageError(f"{path} holds no problems. {READ}")
    return list(rows.values())


def _text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            # Browsers unpack a download and keep its name.
            is_packed = file.peek().startswith(_GZIP)
            data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(most_bytes + 1)
        if len(data) > most_bytes:
            raise UsageError(f"{path} holds over {most_bytes:,} bytes; split it")
        text = clean_text(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "not a complete gzip file"
        raise UsageError(f"{path} cannot be read: {cause}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(
            f"{path}, line {line}: a NUL byte, as in UTF-16 or an archive; save it as UTF-8 text"
        )
    for opening, what in _NOT_DATA.items():
        if text.lstrip().startswith(opening):
            raise UsageError(f"{path} is {what}")
    return text


def json_values(path: Path, most_bytes: int) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its first line. A formatter may have spread one over many."""
    text, decoder = _text(path, most_bytes), json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            advice = "JSON has double quotes, and no comments, code fences or commas before a bracket"
            raise UsageError(f"{path}, line {line}: not JSON ({cause}). {advice}") from None
        except (ValueError, RecursionError):
            raise UsageError(f"{path}, line {line}: a number is too long, or lists nest too deep") from None
        yield line, value


def _unwrapped(value: Any, path: Path) -> list[Any]:
    """The rows in an array, or in what Hugging Face, pandas and EvalPlus wrap them in."""
    match value:
        case list():
            return value
        case {"rows": [{"row": dict()}, *_] as rows}:
            if any(isinstance(each, dict) and each.get("truncated_cells") for each in rows):
                raise UsageError(f"{path}: the server cut some cells short; export the data set instead")
            return [each.get("row") if isinstance(each, dict) else each for each in rows]
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return [dict(zip(map(str, names), each, strict=False)) for each in rows if isinstance(each, list)]
        case {"data": [dict(), *_] as rows}:
            return list(rows)
        case {"task_id": dict(ids)} if all(isinstance(each, dict) for each in value.values()):
            return [{name: column.get(key) for name, column in value.items()} for key in ids]
        case {"task_id": list(ids)} if all(
            isinstance(c, list) and len(c) == len(ids) for c in value.values()
        ):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
        case dict() if value and all(isinstance(each, dict) for each in value.values()):
            return [{"task_id": key} | each for key, each in value.items()]
    return [value]


def _row(item: Any, number: int, place: str) -> ProblemRow:
    # A table has null where a row lacks a field.
    fields = {name: each for name, each in item.items() if each is not None} if isinstance(item, dict) else {}
    if fields.get("plus_input") == {}:
        fields["plus_input"] = []  # As Mbpp/793 has it.
    for field in fields.keys() & {"task_id", "entry_point"}:
        if isinstance(fields[field], str):
            fields[field] = fields[field].strip()
    if isinstance(task_id := fields.get("task_id"), float) and task_id.is_integer():
        fields["task_id"] = int(task_id)  # As a table's column with a gap has it.
    form = _form(fields, place)
    for field, kind in (form.needed | form.optional).items():
        if field in fields and not isinstance(fields[field], kind):
            raise UsageError(f"{place}: `{field}` must be {_TYPES[kind]}")
    atol = fields.get("atol", 0)
    if form is PLUS and not (type(atol) in (int, float) and 0 <= atol < 1e300):
        raise UsageError(f"{place}: `atol` must be a number, 0 or more")
    name = str(fields.get("task_id", number))
    prefix = "HumanEval" if form is HUMANEVAL else "MBPP" if form is not PLUS else "Plus"
    return ProblemRow(f"{prefix}/{name}" if name.isdigit() else name, form, fields)


def _form(fields: dict[str, Any], place: str) -> Form:
    # Further inputs must not be lost because the rest of a row would pass for HumanEval.
    forms = [PLUS] if fields.keys() & {"base_input", "plus_input"} else [HUMANEVAL, MBPP, SANITIZED]
    nearest = min(forms, key=lambda form: len(form.needed.keys() - fields.keys()))
    if not (missing := [name for name in nearest.needed if name not in fields]):
        return nearest
    for name, marks in _OTHER_FORMATS.items():
        if fields.keys() >= set(marks):
            raise UsageError(f"{place} is in the format of {name}, which is not read. {READ}")
    if len(missing) <= len(nearest.needed) / 2:
        raise UsageError(f"{place}: a row of {nearest.name} also needs `{'`, `'.join(missing)}`")
    raise UsageError(f"{place}: this format is not read; expected the fields of HumanEval or MBPP. {READ}")
