"""What every report says, as plain text that the terminal, Markdown and HTML each lay out.

Numbers and labels come first, then the tables, then the facts about the run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import DIFFICULTIES, SAMPLES, Verdict
from pytest_unbenchmaxxed._scorecard import (
    Breakdown,
    Comparison,
    EarlierVerdict,
    Gate,
    Interval,
    Minimum,
    Row,
    Scorecard,
    Validation,
)
from pytest_unbenchmaxxed._wording import UNKNOWN


def score(value: float | None) -> str:
    """1.00 is kept for a perfect score."""
    if value is None:
        return UNKNOWN
    return f"{value if value == 1 else min(value, 0.99):.2f}"


def interval(bounds: Interval | None, between: str = " to ") -> str:
    return f"{score(bounds[0])}{between}{bounds[1]:.2f}" if bounds else UNKNOWN


def change(value: float) -> str:
    """A difference of scores."""
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def change_interval(bounds: Interval | None) -> str:
    return " to ".join(f"{bound:+.2f}" for bound in bounds) if bounds else UNKNOWN


def points(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{wording.to_points(rate):.2f}"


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
        leaderboard,
        pass_at,
        by_teacher,
        home_advantage,
        by_difficulty,
        by_category,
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


def ranking(card: Scorecard) -> Table:
    lines = [
        Line(
            row.label,
            [
                score(row.score),
                interval(row.ci),
                points(row.solved_rate),
                lead(card, row),
            ],
            row,
            row.rank,
        )
        for row in card.contestants
    ]
    legend = (
        "Score: share of hidden tests passed. Solved: tasks with every test passed, in points out of 100. "
        "Beats: the ranks that are clearly lower, task by task."
    )
    return Table("Scores", ["Score", "95% interval", "Solved", "Beats"], lines, legend)


def leaderboard(card: Scorecard) -> Table:
    """Shown when it says more than the ranking: with several groups or several trials."""
    groups = sorted({group for row in card.contestants for group in row.by_group})
    groups = groups if len(groups) > 1 else []
    repeated = any(row.trials > 1 for row in card.contestants)

    def line(row: Row) -> Line:
        low, high = row.solved_rate_ci or (0, 0)
        spread = f"{low * 100:.0f} to {high * 100:.0f}" if row.solved_rate_ci else UNKNOWN
        rates = [row.by_group[group].solved_rate if group in row.by_group else None for group in groups]
        cells = [points(row.solved_rate), spread, *map(points, rates)]
        cells += [points(row.always_solved_rate)] * repeated
        ahead = sum((other.points or 0) > (row.points or 0) for other in card.contestants if other.rank)
        return Line(row.label, cells, row, ahead + 1 if row.rank else None)

    lines = [line(row) for row in card.contestants] if groups or repeated else []
    lines.sort(key=lambda each: each.rank or len(card.contestants) + 1)
    columns = ["Points", "95% interval", *(group.title() for group in groups), *["Always"] * repeated]
    legend = "Out of 100: each task earns the share of its trials that passed every test."
    return Table("Leaderboard", columns, lines, legend + " Always: solved in every trial." * repeated)


def pass_at(card: Scorecard) -> Table:
    """The k that papers quote, and the most trials. The JSON has more."""
    most = {max(map(int, row.pass_at)) for row in card.contestants if row.pass_at}
    shown = [str(k) for k in sorted({1, 5, 10, 100} | most) if k <= max(most, default=0)]

    def cell(row: Row, k: str) -> str:
        if k not in row.pass_at:
            return UNKNOWN
        low, high = row.pass_at_ci[k]
        return f"{points(row.pass_at[k])} ({low * 100:.0f}-{high * 100:.0f})"

    lines = _lines(card, lambda row: [cell(row, k) for k in shown]) if len(shown) > 1 else []
    legend = "Out of 100, with the 95% interval: the chance that at least one of k answers passes every test."
    return Table("pass@k", [f"pass@{k}" for k in shown], lines, legend)


def _part_cell(part: Breakdown | None) -> str:
    if part is None:
        return UNKNOWN
    return f"{score(part.score)} ({interval(part.ci, '-')})"


def _breakdown(
    card: Scorecard, title: str, keys: Sequence[str], parts: Callable[[Row], Mapping[Any, Breakdown]]
) -> Table:
    wanted = len(keys) > 1 and any(parts(row) for row in card.contestants)
    lines = _lines(card, lambda row: [_part_cell(parts(row).get(key)) for key in keys]) if wanted else []
    return Table(title, keys, lines)


def by_difficulty(card: Scorecard) -> Table:
    present = {slot.difficulty for slot in card.slots}
    levels = [level for level in DIFFICULTIES if level in present]
    return _breakdown(card, "Score by difficulty", levels, lambda row: row.by_difficulty)


def by_category(card: Scorecard) -> Table:
    categories = sorted({slot.category for slot in card.slots})
    return _breakdown(card, "Score by category", categories, lambda row: row.by_category)


def by_teacher(card: Scorecard) -> Table:
    teachers = [name for name in card.teachers if any(name in row.by_teacher for row in card.contestants)]
    return _breakdown(card, "Score by teacher", teachers, lambda row: row.by_teacher)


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
        f"Index: the drop in score from public problems to their {kind} twins, over "
        f"{wording.count(pairs, 'pair')}. An interval above zero suggests memorised answers, or twins that "
        "came out harder."
    )
    return Table("Benchmaxxing index", columns, _lines(card, cells) if pairs else [], legend)


def verdicts(card: Scorecard) -> Table:
    seen = [kind for kind in get_args(Verdict) if any(kind in row.verdicts for row in card.contestants)]
    lines = _lines(card, lambda row: [whole(row.verdicts.get(kind, 0)) for kind in seen])
    return Table("Hidden tests by verdict", seen, lines if seen else [])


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
        difference = wording.precise(check.difference, signed=True)
        return Line(
            check.label, [check.verdict, difference, wording.precise_interval(check.ci, signed=True), record]
        )

    gate = card.gate
    return Table(
        f"Gate: {wording.metric(gate.metric)} against {gate.baseline}, margin {gate.margin}" if gate else "",
        ["Verdict", "Difference", _confidence(gate.comparisons if gate else ()), "Won/lost/tied"],
        [line(check) for check in gate.comparisons] if gate else [],
        subject="Candidate",
    )


def minimums(card: Scorecard) -> Table:
    def line(check: Minimum) -> Line:
        return Line(
            check.label, [check.verdict, wording.precise(check.value), wording.precise_interval(check.ci)]
        )

    gate = card.gate
    return Table(
        f"Gate: {wording.metric(gate.metric)} against the minimum of {gate.min_score}" if gate else "",
        ["Verdict", "Value", _confidence(gate.minimums if gate else ())],
        [line(check) for check in gate.minimums] if gate else [],
        subject="Candidate",
    )


def _confidence(checks: Sequence[Comparison | Minimum]) -> str:
    levels = sorted({f"{check.confidence:.0%}" for check in checks}) or ["95%"]
    return f"{' or '.join(levels)} interval"


def earlier_verdicts(card: Scorecard) -> Table:
    def line(then: EarlierVerdict) -> Line:
        settings = [
            *([f"baseline {then.baseline}", f"margin {then.margin:g}"] if then.baseline else []),
            *([] if then.min_score is None else [f"minimum {then.min_score:g}"]),
            *["solved rate"] * (then.metric == "solved-rate"),
            *[f"{then.trials} trials"] * (then.trials > 1),
            *["stopping early"] * then.stop_early,
            *["answers since replaced"] * (not then.same_answers),
        ]
        name = f"{wording.some(then.candidates)} ({', '.join(settings)})"
        return Line(name, [then.verdict, whole(then.tasks), f"{then.reported_at:%Y-%m-%d %H:%M}"])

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
        "Teacher": ", ".join(card.teachers),
        "Reviewer": card.reviewer or "none",
        **_validation(card.validation),
        "Reply reader": f"version {card.reader}",
        "Exposure": f"{_age(card)} old, seen by {seen_by}",
        "Cost": _cost(card),
        **(_of_gate(card.gate) if card.gate else {}),
    }


def _of_gate(gate: Gate) -> dict[str, str]:
    found = {}
    if (stop := gate.stopping) and stop.answers_saved:
        money = f", about {wording.money(stop.saved_usd)}" if stop.saved_usd else ""
        saved = wording.count(stop.answers_saved, "answer")
        found["Stopped early"] = f"{stop.tasks:,} of {stop.ceiling:,} tasks used, which saved {saved}{money}"
    if growth := gate.growth:
        found["To settle the gate"] = growth.command or f"make a suite of {growth.tasks:,} tasks"
    return found


def _validation(made: Validation) -> dict[str, str]:
    found = {}
    if rejected := sum(made.rejected.values()):
        found["Drafts"] = f"{made.accepted:,} accepted, {rejected:,} rejected ({_counts(made.rejected)})"
    elif made.accepted:
        found["Drafts"] = f"{made.accepted:,} accepted, none rejected"
    if made.mutants:
        found["Test strength"] = f"{made.mutants_caught:,} of {made.mutants:,} mutants caught"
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
