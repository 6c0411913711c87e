"""The report as GitHub-flavoured Markdown, fit for a pull request comment.

Doubtful text goes into code spans: backslashes would not stop a forge from linking `@name` or `#12`.
"""

import re
from collections.abc import Iterable

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import content, findings
from pytest_unbenchmaxxed._scorecard import Gate, Scorecard

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~@#]|\$(?!\d)|://|www\.|:\S+:|\bGH-\d", re.IGNORECASE)
_BLOCK_START = re.compile(r"([-+=]+|\d+[.)])( |$)")
_WORD = re.compile(r"(\(?)(\S+?)([,.;:)]*)(?= |$)")


def render(card: Scorecard) -> str:
    blocks = [f"## Unbenchmaxxed: suite {_text(card.suite)}", _text(content.headline(card))]
    if card.gate:
        blocks += [_verdict(card.gate), *map(_text, findings.of_losses(card))]
    if watch := card.watch:
        blocks += [f"> **WATCH {_text(watch.name)}:** {_text(sentence)}" for sentence in watch.sentences]
    if card.problems:
        blocks += ["**This run is incomplete:**", _bullets(map(_text, card.problems))]
    blocks += map(_table, content.results(card))
    if card.notes:
        blocks += ["### Notes", _bullets(map(_text, card.notes))]
    made = (f"{_text(name)}: {_text(fact)}" for name, fact in content.facts(card).items())
    blocks += ["### How the suite was made", _bullets(made), *map(_table, content.details(card))]
    return "\n\n".join(blocks) + "\n"


def _verdict(gate: Gate) -> str:
    verdict, grounds = gate.sentence.split(": ", 1)
    pieces = findings.around_commands(gate, grounds)
    text = "".join(_text(words) + (f" {_code(command)}" if command else "") for words, command in pieces)
    return f"> **{_text(verdict)}:** {text}"


def _table(table: content.Table) -> str:
    first = table.lines[0].row
    left = ["#"] * bool(first) + [table.subject]
    right = [name.title() for name in content.setup(first)] if first else []
    rule = [":--"] * len(left) + [":--" if table.prose else "--:"] * len(table.columns) + [":--"] * len(right)
    rows = [[*left, *map(_text, table.columns), *right], rule, *map(_cells, table.lines)]
    grid = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return f"### {_text(table.title)}\n\n{grid}\n\n{table.legend}".rstrip()


def _cells(line: content.Line) -> list[str]:
    cells = [cell if cell == wording.UNKNOWN else _text(cell) for cell in line.cells]
    if line.row is None:
        return [_code(line.name), *cells]
    marks = "; ".join(content.marks(line.row))
    name = _code(line.name) + (f" ({_text(marks)})" if marks else "")
    return [str(line.rank or wording.UNKNOWN), name, *cells, *map(_text, content.setup(line.row).values())]


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _code(text: str) -> str:
    text = wording.plain(text)
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _text(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        if not _ACTIVE.search(match[0]):
            return match[0]
        return match[1] + _code(match[2]) + match[3]

    text = wording.plain(text).strip()
    return _code(text) if _BLOCK_START.match(text) else _WORD.sub(word, text)
