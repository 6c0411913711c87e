"""What every report says, as plain text that the terminal, Markdown and HTML each lay out.

Labels come first, then the tables, then the facts about the run. A score is always in points, and a share
of tasks or answers always has a percent sign.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import DIFFICULTIES, SAMPLES, SEARCH, Verdict
from pytest_unbenchmaxxed._scorecard import (
    Breakdown,
    Comparison,
    EarlierVerdict,
    Gate,
    Minimum,
    Row,
    Scorecard,
    Validation,
)
from pytest_unbenchmaxxed._wording import UNKNOWN, change, change_interval, interval, points

WORSE = "worse: "
"""It starts the cell of a family in which a candidate is clearly worse."""


def percent(share: float | None, decimals: int = 0) -> str:
    return UNKNOWN if share is None else f"{points(share, decimals)}%"


def seconds(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.1f} s"


def whole(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def setup(row: Row) -> dict[str, str]:
    """What a score must never be quoted without."""
    return {
        "model": row.model,
        "effort": f"{row.effort_in_force} (asked: {row.effort})"
        if row.effort_in_force
        else row.effort or "default",
        "harness": row.harness,
        "version": row.harness_version,
        "tools": row.tool_access,
    }


def marks(row: Row) -> list[str]:
    """The caveats that stand next to a row's score."""
    is_author = row.authored_tasks or row.reviewed_tasks
    applies = {
        "incomplete": not row.complete,
        "partial": row.partial,
        "earlier run": not row.this_run,
        "also the teacher": row.authored_tasks,
        "also the reviewer": row.reviewed_tasks,
        "same maker as a teacher or reviewer": row.shares_author_family and not is_author,
        "answered by several models": len(row.served_models) > 1,
        "not listed by its server": bool(row.listed_instead),
        "no sandbox": row.sandbox == "none",
    }
    return [mark for mark, holds in applies.items() if holds] + list(row.notes)


@dataclass(frozen=True)
class Line:
    name: str
    cells: Sequence[str]
    row: Row | None = None
    """Set in a ranking, whose lines must show the contestant's whole setup."""
    rank: int | None = None


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    lines: Sequence[Line]
    legend: str = ""
    subject: str = "Contestant"
    prose: bool = False
    """The cells are words, not numbers."""


def results(card: Scorecard) -> list[Table]:
    """What every report shows, most important first."""
    scores = (
        ranking,
        benchmaxxing,
        pass_at,
        by_teacher,
        home_advantage,
        by_difficulty,
        by_group,
        by_category,
        by_family,
    )
    tables = (make(card) for make in (*scores, verdicts, usage, comparisons, minimums, earlier_verdicts))
    return [table for table in tables if table.lines]


def details(card: Scorecard) -> list[Table]:
    """What only the files show."""
    return [table for table in (serving(card), left_out(card)) if table.lines]


def _lines(card: Scorecard, cells: Callable[[Row], Sequence[str]]) -> list[Line]:
    return [Line(row.label + " (partial)" * row.partial, cells(row)) for row in card.contestants]


def lead(card: Scorecard, row: Row) -> str:
    """Whom a row clearly beats, by rank."""
    ranks = sorted({other.rank for other in card.contestants if other.rank and other.id in row.clearly_above})
    if len(ranks) > 2 and ranks[-1] - ranks[0] == len(ranks) - 1:
        return f"{ranks[0]}-{ranks[-1]}"
    return ", ".join(map(str, ranks)) or UNKNOWN


def solved(card: Scorecard, row: Row) -> str | None:
    """The share of tasks with every test passed. None where pass@1 gives it, or it would say nothing."""
    if _has_pass_at(card) or all(slot.category == SEARCH for slot in card.slots):
        return None
    if all(points(each.score) == points(each.solved_rate) for each in card.contestants):
        return None
    parts = [part for category, part in row.by_category.items() if category != SEARCH]
    tasks = sum(part.tasks for part in parts)
    return percent(round(sum(part.solved_rate * part.tasks for part in parts) / tasks, 9) if tasks else None)


def solvable(card: Scorecard) -> str:
    return "tasks other than search" if _searches(card) else "tasks"


def _searches(card: Scorecard) -> bool:
    return any(slot.category == SEARCH for slot in card.slots)


def ranking(card: Scorecard) -> Table:
    rows = card.contestants
    columns = {
        "Points": [points(row.score) for row in rows],
        "95% interval": [interval(row.ci) for row in rows],
    }
    legend = "Points: hidden tests passed, out of 100."
    if shares := list(filter(None, (solved(card, row) for row in rows))):
        columns["Solved"] = shares
        legend += f" Solved: {solvable(card)} with every test passed."
    if len(rows) > 1:
        columns["Beats rank"] = [lead(card, row) for row in rows]
        legend += " Beats rank: who is clearly lower; any other gap may be chance."
    lines = [
        Line(row.label, cells, row, row.rank) for row, *cells in zip(rows, *columns.values(), strict=True)
    ]
    return Table("Scores", list(columns), lines, legend)


def _has_pass_at(card: Scorecard) -> bool:
    return any(len(row.pass_at) > 1 for row in card.contestants) and not _searches(card)


def pass_at(card: Scorecard) -> Table:
    """The k that papers quote, and the most trials. The JSON has more."""
    most = {max(map(int, row.pass_at)) for row in card.contestants if row.pass_at}
    shown = [str(k) for k in sorted({1, 5, 10, 100} | most) if k <= max(most, default=0)]

    def cell(row: Row, k: str) -> str:
        if k not in row.pass_at:
            return UNKNOWN
        bounds = row.pass_at_ci[k]
        between = interval(bounds, "-")
        if bounds and bounds[1] > 0.99:
            # In whole points the interval would end at 99, below a value such as 99.6.
            between = f"{between.partition('-')[0]}-{points(bounds[1], 1)}"
        return f"{percent(row.pass_at[k], 1)} ({between})"

    def cells(row: Row) -> list[str]:
        return [*(cell(row, k) for k in shown), percent(row.always_solved_rate, 1)]

    legend = (
        "pass@k: the chance that at least one of k answers passes every test, with its 95% interval. "
        "Always: tasks solved in every trial."
    )
    columns = [*(f"pass@{k}" for k in shown), "Always"]
    return Table("Tasks solved", columns, _lines(card, cells) if _has_pass_at(card) else [], legend)


def _part_cell(part: Breakdown | None) -> str:
    if part is None:
        return UNKNOWN
    return f"{points(part.score)} ({interval(part.ci, '-')})"


def _breakdown(
    card: Scorecard, title: str, keys: Sequence[str], parts: Callable[[Row], Mapping[Any, Breakdown]]
) -> Table:
    wanted = len(keys) > 1 and any(parts(row) for row in card.contestants)
    lines = _lines(card, lambda row: [_part_cell(parts(row).get(key)) for key in keys]) if wanted else []
    return Table(title, keys, lines)


def by_difficulty(card: Scorecard) -> Table:
    present = {slot.difficulty for slot in card.slots}
    levels = [level for level in DIFFICULTIES if level in present]
    return _breakdown(card, "Points by difficulty", levels, lambda row: row.by_difficulty)


def by_category(card: Scorecard) -> Table:
    categories = sorted({slot.category for slot in card.slots})
    return _breakdown(card, "Points by category", categories, lambda row: row.by_category)


def by_group(card: Scorecard) -> Table:
    """Unless each group is one category, and the next table would repeat it."""
    groups = sorted({group for row in card.contestants for group in row.by_group})
    merges = len(groups) < len({slot.category for slot in card.slots})
    return _breakdown(card, "Points by group", groups if merges else [], lambda row: row.by_group)


def by_family(card: Scorecard) -> Table:
    """A line for each family, since there are more of them than contestants."""
    rows = [row for row in card.contestants if row.by_family]
    families = sorted({family for row in rows for family in row.by_family})
    checks = card.gate.comparisons if card.gate else ()
    worse = {(check.label, gap.family) for check in checks for gap in check.worse_families}

    def line(family: str) -> Line:
        parts = [row.by_family.get(family) for row in rows]
        cells = [
            WORSE * ((row.label, family) in worse) + _part_cell(part)
            for row, part in zip(rows, parts, strict=True)
        ]
        return Line(family, [whole(max(part.tasks for part in parts if part)), *cells])

    legend = "A family's tasks share a theme. In brackets: 95% intervals. On few tasks, a gap may be chance."
    legend += " Worse: it lost to the baseline more often than chance explains." * bool(worse)
    columns = ["Tasks", *(row.label + " (partial)" * row.partial for row in rows)]
    lines = list(map(line, families)) if len(families) > 1 else []
    return Table("Points by family", columns, lines, legend, subject="Family")


def by_teacher(card: Scorecard) -> Table:
    teachers = [name for name in card.teachers if any(name in row.by_teacher for row in card.contestants)]
    return _breakdown(card, "Points by teacher", teachers, lambda row: row.by_teacher)


def home_advantage(card: Scorecard) -> Table:
    def cells(row: Row) -> list[str]:
        home = row.home_advantage
        advantage = change(home.difference) + " (joint)" * home.joint if home else UNKNOWN
        return [
            _part_cell(row.without_own_family),
            advantage,
            change_interval(home.ci if home else None),
        ]

    lines = _lines(card, cells) if any(row.by_teacher for row in card.contestants) else []
    legend = (
        "Without own maker: the score on tasks from other teachers, which are different tasks for each "
        "maker. Advantage: the score on its own maker's tasks, less what its strength and the other "
        "makers' results on those tasks predict."
    )
    return Table("Home advantage", ["Without own maker", "Advantage", "95% interval"], lines, legend)


def benchmaxxing(card: Scorecard) -> Table:
    def cells(row: Row) -> list[str]:
        if (drop := row.benchmaxxing) is None:
            return [UNKNOWN] * len(columns)
        scores = [_part_cell(drop.originals), _part_cell(drop.twins)]
        return [change(drop.index), change_interval(drop.ci), *scores]

    columns = ["Index", "95% interval", "Originals", "Twins"]
    pairs = max((row.benchmaxxing.twins.tasks for row in card.contestants if row.benchmaxxing), default=0)
    kind = "rewritten" if card.twins and card.twins.rewritten else "renamed"
    legend = (
        f"Index: the points lost from public problems to their {kind} twins, over "
        f"{wording.count(pairs, 'pair')}. An interval above zero suggests memorised answers, or twins that "
        "came out harder."
    )
    return Table("Benchmaxxing index", columns, _lines(card, cells) if pairs else [], legend)


def verdicts(card: Scorecard) -> Table:
    seen = [kind for kind in get_args(Verdict) if any(kind in row.verdicts for row in card.contestants)]
    causes = [kind for kind in seen if kind != "pass"]

    def cells(row: Row) -> list[str]:
        return [*(whole(row.verdicts.get(kind, 0)) for kind in causes), whole(sum(row.verdicts.values()))]

    meanings = wording.MISSES | {"fault": "the test could not be judged, which is no miss"}
    legend = " ".join(f"{kind}: {meanings[kind]}." for kind in causes)
    return Table("Misses by cause", [*causes, "of tests"], _lines(card, cells) if causes else [], legend)


def usage(card: Scorecard) -> Table:
    def cells(row: Row) -> list[str]:
        return [
            seconds(row.median_seconds),
            whole(row.output_tokens),
            wording.money(row.cost_usd),
        ]

    lines = _lines(card, cells) if _has_models(card) else []
    return Table("Latency and cost", ["Median latency", "Output tokens", "Cost"], lines)


def serving(card: Scorecard) -> Table:
    def cells(row: Row) -> list[str]:
        return [
            row.endpoint or UNKNOWN,
            ", ".join(row.served_models) or UNKNOWN,
            ", ".join(row.providers) or UNKNOWN,
            whole(row.max_tokens),
            "default" if row.temperature is None else f"{row.temperature:g}",
            str(row.trials),
            f"{row.graded_at:%Y-%m-%d}",
        ]

    columns = ["Endpoint", "Served model", "Provider", "Output cap", "Temperature", "Trials", "Graded"]
    return Table("Who answered", columns, _lines(card, cells) if _has_models(card) else [], prose=True)


def _has_models(card: Scorecard) -> bool:
    return any(row.harness not in ("control", SAMPLES) for row in card.contestants)


def comparisons(card: Scorecard) -> Table:
    def line(check: Comparison) -> Line:
        record = "/".join(whole(number) for number in (check.wins, check.losses, check.ties))
        numbers = [change(check.difference, 1), change_interval(check.ci, 1), record]
        return Line(check.label, [wording.VERDICTS[check.verdict], *numbers])

    gate = card.gate
    return Table(
        f"Against {gate.baseline}" if gate else "",
        ["Verdict", "Difference", _confidence(gate.comparisons if gate else ()), "Won/lost/tied"],
        [line(check) for check in gate.comparisons if check.ci] if gate else [],
        _margin_legend(gate) if gate else "",
        subject="Candidate",
    )


def _margin_legend(gate: Gate) -> str:
    limit = f"{wording.threshold(-(gate.margin or 0))} (--ubx-margin {gate.margin})"
    return (
        f"Candidate minus baseline, in {_measure(gate).lower()}. "
        f"It passes if the whole interval is above {limit}, and fails if it is all below."
    )


def minimums(card: Scorecard) -> Table:
    def line(check: Minimum) -> Line:
        numbers = [points(check.value, 1), interval(check.ci, decimals=1)]
        return Line(check.label, [wording.VERDICTS[check.verdict], *numbers])

    gate = card.gate
    return Table(
        f"Against the minimum of {wording.threshold(gate.min_score)}" if gate else "",
        ["Verdict", _measure(gate), _confidence(gate.minimums if gate else ())],
        [line(check) for check in gate.minimums if check.ci] if gate else [],
        "A candidate passes if its whole interval is above the minimum, and fails if it is all below.",
        subject="Candidate",
    )


def _measure(gate: Gate | None) -> str:
    return "% solved" if gate and gate.metric == "solved-rate" else "Points"


def _confidence(checks: Sequence[Comparison | Minimum]) -> str:
    levels = sorted({f"{check.confidence:.0%}" for check in checks}) or ["95%"]
    return f"{' or '.join(levels)} interval"


def earlier_verdicts(card: Scorecard) -> Table:
    def line(then: EarlierVerdict) -> Line:
        settings = [
            *(
                [f"baseline {then.baseline}", f"margin {wording.threshold(then.margin)}"]
                if then.baseline
                else []
            ),
            *([] if then.min_score is None else [f"minimum {wording.threshold(then.min_score)}"]),
            *["solved rate"] * (then.metric == "solved-rate"),
            *[f"{then.trials} trials"] * (then.trials > 1),
            *["stopping early"] * then.stop_early,
            *["answers since replaced"] * (not then.same_answers),
        ]
        name = f"{wording.some(then.candidates)} ({', '.join(settings)})"
        return Line(
            name, [wording.VERDICTS[then.verdict], whole(then.tasks), f"{then.reported_at:%Y-%m-%d %H:%M}"]
        )

    legend = "Settings that were chosen after seeing the answers make a verdict less sure than it says."
    lines = [line(then) for then in card.gate.earlier] if card.gate else []
    return Table("Earlier verdicts", ["Verdict", "Tasks", "When (UTC)"], lines, legend, subject="Candidate")


def left_out(card: Scorecard) -> Table:
    by_reason: dict[str, list[str]] = {}
    for name, reason in card.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    lines = [Line(reason, [str(len(found)), ", ".join(found)]) for reason, found in by_reason.items()]
    return Table("Problems left out", ["Count", "Problems"], lines, subject="Reason", prose=True)


def headline(card: Scorecard) -> str:
    parts = [
        wording.count(card.tasks, "task"),
        wording.count(card.trials, "trial"),
        f"sandbox {card.sandbox}",
    ]
    return ", ".join(parts + ["INCOMPLETE"] * (not card.complete) + ["PARTIAL"] * card.partial)


def facts(card: Scorecard) -> dict[str, str]:
    seen_by = wording.count(card.endpoints_seen, "endpoint")
    return {
        "Tasks by": ", ".join(card.teachers),
        **({"Reviewed by": card.reviewer} if card.reviewer else {}),
        **_validation(card.validation),
        "Answers": f"picked out of the replies by version {card.reader} of the rules",
        "Freshness": f"{_age(card)} old, seen by {seen_by}",
        "Cost": _cost(card),
        **(_of_gate(card.gate) if card.gate else {}),
    }


def _of_gate(gate: Gate) -> dict[str, str]:
    found = {}
    if (stop := gate.stopping) and stop.answers_saved:
        money = f", about {wording.money(stop.saved_usd)}" if stop.saved_usd else ""
        saved = wording.count(stop.answers_saved, "answer")
        found["Stopped early"] = f"{stop.tasks:,} of {stop.ceiling:,} tasks used, which saved {saved}{money}"
    return found


def _validation(made: Validation) -> dict[str, str]:
    found = {}
    if rejected := sum(made.rejected.values()):
        found["Drafts"] = f"{made.accepted:,} accepted, {rejected:,} rejected ({_counts(made.rejected)})"
    elif made.accepted:
        found["Drafts"] = f"{made.accepted:,} accepted, none rejected"
    if made.mutants:
        found["Hidden tests"] = (
            f"they catch {made.mutants_caught:,} of {made.mutants:,} bugs planted to try them"
        )
    for check, outcomes in made.checks.items():
        found[check.replace("_", " ").capitalize()] = _counts(outcomes)
    if made.cost_per_task_usd:
        found["Task cost"] = f"{wording.money(made.cost_per_task_usd)} per accepted task"
    return found


def _counts(counts: Mapping[str, int]) -> str:
    return wording.some([f"{name}: {number:,}" for name, number in counts.items()], 20)


def _age(card: Scorecard) -> str:
    minutes = int(card.reported_at.timestamp() - card.created_at.timestamp()) // 60
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return wording.count(minutes // length, unit)
    return "under a minute"


def _cost(card: Scorecard) -> str:
    total = _amount(card.cost_usd, card.assumed_cost_usd)
    if card.cost_usd is None and card.known_cost_usd:
        total = f"unknown (at least {wording.money(card.known_cost_usd)})"
    reused = f", {wording.count(card.reused_answers, 'saved answer')} reused" if card.reused_answers else ""
    text = f"{total} in all, {_amount(card.run_cost_usd, card.run_assumed_cost_usd)} in this run{reused}"
    if card.assumed_cost_usd:
        text += f"; {wording.money(card.assumed_cost_usd)} is the worst case of failed attempts with no bill"
    return text


def _amount(usd: float | None, assumed: float) -> str:
    return f"up to {wording.money(usd)}" if usd and assumed else wording.money(usd)
