"""The report in a terminal. A label is never cut: a long one gets a line of its own."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import content
from pytest_unbenchmaxxed._scorecard import Row, Scorecard

_PLAIN, _BOLD, _DIM, _RED, _YELLOW = "", "1", "2", "31", "33"
_NARROWEST, _WIDEST = 40, 120
_GAP = "  "

Styled = tuple[str, str]


def render(scorecard: Scorecard, *, width: int, color: bool) -> str:
    """Everything but the findings and the gate's sentence, with which the run ends."""
    lines = _report(scorecard, min(max(width, _NARROWEST), _WIDEST))
    return "\n".join(f"\x1b[{style}m{text}\x1b[0m" if color and style else text for text, style in lines)


def _report(card: Scorecard, width: int) -> Iterator[Styled]:
    yield from _wrap(f"Suite {card.suite}: {content.headline(card)}", width, _BOLD)
    for table in content.results(card):
        yield "", _PLAIN
        yield from _table(table, width)
    yield "", _PLAIN
    for name, fact in content.facts(card).items():
        yield from _wrap(f"{name}: {fact}", width, _PLAIN, rest=_GAP)
    for note in card.notes:
        yield from _wrap(f"Note: {note}", width, _YELLOW, rest=_GAP)
    for problem in card.problems:
        yield from _wrap(f"Incomplete: {problem}", width, _RED, rest=_GAP)


def _table(table: content.Table, width: int) -> Iterator[Styled]:
    ranked = any(line.row for line in table.lines)
    names = [f"{line.rank or '-':>2} " * ranked + wording.plain(line.name) for line in table.lines]
    columns = [
        [wording.plain(column), *(wording.plain(line.cells[i]) for line in table.lines)]
        for i, column in enumerate(table.columns)
    ]
    beside = min(max(map(cell_len, names)), width // 4) + len(_GAP)
    for page, shown in enumerate(_pages([_aligned(column) for column in columns], width - beside)):
        heading, *numbers = (_GAP.join(cells) for cells in zip(*shown, strict=True))
        title = wording.plain(table.title)
        room = width - cell_len(heading) - len(_GAP)
        fitting = [cell_len(name) for name in (title, *names) if cell_len(name) <= room]
        indent = max(fitting, default=max(room, 0)) + len(_GAP)
        yield from _line(title, heading, indent, width, _BOLD)
        for line, name, cells in zip(table.lines, names, numbers, strict=True):
            yield from _line(name, cells, indent, width, _PLAIN)
            if line.row and page == 0:
                yield from _setup(line.row, width)
    yield from _wrap(table.legend, width, _DIM)


def _aligned(column: Sequence[str]) -> list[str]:
    widest = max(map(cell_len, column))
    return [" " * (widest - cell_len(cell)) + cell for cell in column]


def _pages(columns: Sequence[list[str]], width: int) -> list[list[list[str]]]:
    """Columns that do not fit go on to a table below."""
    pages: list[list[list[str]]] = [[]]
    for column in columns:
        if pages[-1] and cell_len(_GAP.join(each[0] for each in (*pages[-1], column))) > width:
            pages.append([])
        pages[-1].append(column)
    return pages


def _line(name: str, cells: str, indent: int, width: int, style: str) -> Iterator[Styled]:
    if cell_len(name + _GAP) > indent:
        yield from _wrap(name, width, style, rest="   ")
        name = ""
    for piece in chop_cells(name + " " * (indent - cell_len(name)) + cells, width):
        yield piece, style


def _setup(row: Row, width: int) -> Iterator[Styled]:
    setup = " ".join(f"{name}={value}" for name, value in content.setup(row).items())
    yield from _wrap(setup, width, _DIM, first="     ", rest="     ")
    yield from _wrap("; ".join(content.marks(row)), width, _YELLOW, first="     ! ", rest="       ")


def _wrap(text: str, width: int, style: str, first: str = "", rest: str = "") -> Iterator[Styled]:
    lines = textwrap.wrap(
        wording.plain(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    # textwrap counts characters, and some take two cells.
    return ((piece, style) for line in lines for piece in chop_cells(line, width))
