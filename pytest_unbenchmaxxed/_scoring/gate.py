"""The upgrade gate: may the candidates replace the baseline? It decides, and says why in one line."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import get_args

import numpy as np

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._scorecard import Comparison, Gate, GateRules, GateVerdict, Minimum, Scorecard
from pytest_unbenchmaxxed._scoring.intervals import Sample, decide, fewest_tasks, tasks_to_decide
from pytest_unbenchmaxxed._scoring.sheets import Sheet

_BEST_TO_WORST: tuple[GateVerdict, ...] = get_args(GateVerdict)


def judge(card: Scorecard, current: Sequence[Sheet], rules: GateRules) -> Gate | None:
    if rules.baseline is None and rules.min_score is None:
        return None
    baseline = next((sheet for sheet in current if sheet.result.contestant.id == rules.baseline), None)
    candidates = [sheet for sheet in current if sheet is not baseline]
    served = [(_label(sheet), sheet.usage.served_models) for sheet in current]
    reasons = _flaws(card, served) or _missing_sides(rules, baseline, candidates)
    reasons += tuple(
        f"{_label(one)} and {_label(other)} were answered by one model ({one.usage.served_models[0]})"
        for one, other in combinations([*candidates, baseline] if baseline else candidates, 2)
        if _one_model_under_two_names(one, other)
    )
    comparisons = [
        Comparison(label=_label(each), verdict="invalid")
        if reasons
        else _compare(card, each, baseline, rules)
        for each in candidates
        if baseline
    ]
    minimums = [
        Minimum(label=_label(each), verdict="invalid") if reasons else _measure(card, each, least, rules)
        for each in candidates
        if (least := rules.min_score) is not None
    ]
    return _conclude(
        _UNDECIDED,
        baseline=_label(baseline) if baseline else None,
        margin=rules.margin,
        min_score=rules.min_score,
        metric=rules.metric,
        on_inconclusive=rules.on_inconclusive,
        comparisons=tuple(comparisons),
        minimums=tuple(minimums),
        invalid_because=reasons,
    )


def add_own_verdicts(scorecard: Scorecard, answers: Sequence[object]) -> Scorecard:
    """Fold in what `pytest_ubx_gate` hooks returned. They can make the verdict worse, never better."""
    verdicts = tuple(_own_verdict(answer) for answer in answers if answer is not None)
    if not verdicts:
        return scorecard
    if gate := scorecard.gate:
        gate = _conclude(gate, own_verdicts=gate.own_verdicts + verdicts)
    else:
        served = [(row.label, row.served_models) for row in scorecard.contestants if row.this_run]
        gate = _conclude(_UNDECIDED, own_verdicts=verdicts, invalid_because=_flaws(scorecard, served))
    return scorecard.model_copy(update={"gate": gate})


def too_few_tasks(tasks: int, rules: GateRules) -> str | None:
    """The warning, before anything is paid for, that the gate is all but sure not to pass."""
    hurdles = []
    if rules.baseline is not None:
        hurdles.append((rules.margin, f"identical answers could not pass a margin of {rules.margin:g}"))
    if rules.min_score is not None:
        hurdles.append(
            (1 - rules.min_score, f"perfect answers could not pass a minimum of {rules.min_score:g}")
        )
    if not hurdles:
        return None
    allowance, hurdle = min(hurdles)
    needed = fewest_tasks(allowance)
    if needed is None:
        return f"Even {hurdle}, however many tasks there are."
    if tasks >= needed:
        return None
    return (
        f"With {wording.count(tasks, 'task')}, even {hurdle}: "
        f"that takes at least {needed:,} tasks (--ubx-n {needed}), and real models need more."
    )


_UNDECIDED = Gate.model_construct(verdict="invalid", blocks=True, sentence="")


def _conclude(gate: Gate, **findings: object) -> Gate:
    gate = gate.model_copy(update=findings)
    verdicts = [check.verdict for check in (*gate.comparisons, *gate.minimums)] + list(gate.own_verdicts)
    verdict = "invalid" if gate.invalid_because else max(verdicts, key=_BEST_TO_WORST.index)
    let_through = verdict == "pass" or (verdict == "inconclusive" and gate.on_inconclusive == "pass")
    gate = gate.model_copy(update={"verdict": verdict, "blocks": not let_through})
    return gate.model_copy(update={"sentence": sentence(gate)})


def _flaws(card: Scorecard, served: Iterable[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    reasons = [f"the run is incomplete: {problem.rstrip('.')}" for problem in card.problems[:1]]
    reasons += [problem.rstrip(".") for problem in card.problems[1:]]
    if card.partial:
        reasons.append("the run is partial: only some tests were run")
    reasons += [
        f"{label} was answered by different models ({wording.some(models)})"
        for label, models in served
        if len(models) > 1
    ]
    reasons += [
        wording.not_listed(row.label, row.listed_instead)
        for row in card.contestants
        if row.this_run and row.listed_instead
    ]
    chosen_by = card.subset_of.chosen_by if card.subset_of else ()
    if choosers := [row.label for row in card.contestants if row.this_run and row.id in chosen_by]:
        reasons.append(f"these tasks were chosen by the results of {wording.some(choosers)}")
    return tuple(reasons)


def _missing_sides(rules: GateRules, baseline: Sheet | None, candidates: Sequence[Sheet]) -> tuple[str, ...]:
    if rules.baseline is not None and baseline is None:
        return ("the baseline was not graded in this run",)
    if not candidates or not all(sheet.rankable for sheet in candidates):
        return ("no candidate was graded in this run",)
    return ()


def _one_model_under_two_names(first: Sheet, second: Sheet) -> bool:
    """Many local servers answer with the model they have loaded, whichever is asked for."""
    one, other = first.result.contestant, second.result.contestant
    # On OpenRouter, `x/y:free` is another route to `x/y`, and comparing the two is fair.
    names = {
        each.model.partition(":")[0] if each.endpoint == "openrouter" else each.model for each in (one, other)
    }
    served = second.usage.served_models
    return (
        one.endpoint == other.endpoint
        and len(names) == 2
        and len(served) == 1
        and served == first.usage.served_models
    )


def _compare(card: Scorecard, candidate: Sheet, baseline: Sheet, rules: GateRules) -> Comparison:
    sample = candidate.lead_over(baseline, rules.metric)
    ci = sample.interval()
    verdict = decide(ci, -rules.margin)
    tasks = tasks_to_decide(sample, -rules.margin) if verdict == "inconclusive" else None
    by_task = Sample.of_differences(candidate.values(rules.metric), baseline.values(rules.metric))
    wins, losses, ties = by_task.signs()
    return Comparison(
        label=_label(candidate),
        verdict=verdict,
        difference=sample.mean,
        ci=ci,
        wins=wins,
        losses=losses,
        ties=ties,
        tasks_to_decide=tasks,
        cost_to_decide_usd=_cost_of(tasks, card, [candidate, baseline]),
    )


def _measure(card: Scorecard, candidate: Sheet, least: float, rules: GateRules) -> Minimum:
    sample = candidate.sample(rules.metric)
    ci = sample.interval()
    verdict = decide(ci, least)
    tasks = tasks_to_decide(sample, least) if verdict == "inconclusive" else None
    return Minimum(
        label=_label(candidate),
        verdict=verdict,
        value=sample.mean,
        ci=ci,
        tasks_to_decide=tasks,
        cost_to_decide_usd=_cost_of(tasks, card, [candidate]),
    )


def _cost_of(tasks: int | None, card: Scorecard, sheets: Sequence[Sheet]) -> float | None:
    """Of a fresh suite of that size, answered by these contestants, at this suite's prices."""
    costs = [card.validation.cost_usd, *(sheet.usage.cost_usd for sheet in sheets)]
    if tasks is None or None in costs:
        return None
    return sum(cost for cost in costs if cost) * tasks / card.tasks


def _label(sheet: Sheet) -> str:
    return sheet.result.contestant.label


def _own_verdict(answer: object) -> GateVerdict:
    if isinstance(answer, bool | np.bool_):
        return "pass" if answer else "fail"
    if isinstance(answer, str) and answer in _BEST_TO_WORST:
        return _BEST_TO_WORST[_BEST_TO_WORST.index(answer)]
    kind = type(answer)
    got = repr(answer[:40]) if isinstance(answer, str) else f"a {kind.__module__}.{kind.__name__}"
    raise UsageError(
        f"pytest_ubx_gate returned {got.replace('builtins.', '')}; "
        "return True, False, None, 'pass', 'fail', 'inconclusive' or 'invalid'."
    )


_AGAINST_MARGIN = {
    "pass": "{label} may replace {baseline}, since it is not worse by more than the {margin:g} margin",
    "fail": "{label} should not replace {baseline}, since it is worse by more than the {margin:g} margin",
    "inconclusive": "{label} may or may not be within the {margin:g} margin of {baseline}",
}
_AGAINST_MINIMUM = {"pass": "is above", "fail": "is below", "inconclusive": "may or may not reach"}


def sentence(gate: Gate) -> str:
    waived = (
        " (let through by --ubx-on-inconclusive pass)" if gate.verdict != "pass" and not gate.blocks else ""
    )
    return wording.plain(f"Gate {gate.verdict.upper()}{waived}: {_grounds(gate)}.")


def _grounds(gate: Gate) -> str:
    if gate.invalid_because:
        more = len(gate.invalid_because) - 3
        shown = "; ".join(gate.invalid_because[:3]) + (f"; and {more} more" if more > 0 else "")
        return f"nothing can be concluded, since {shown}"
    checks: list[Comparison | Minimum] = [*gate.comparisons, *gate.minimums]
    decisive = [check for check in checks if check.verdict == gate.verdict]
    clauses = []
    if gate.verdict in gate.own_verdicts and not decisive:
        clauses.append(f"this project's own gate (pytest_ubx_gate) says {gate.verdict}")
    else:
        # Of several undecided checks, the one that needs the most tasks holds up the gate.
        check = max(decisive, key=lambda each: each.tasks_to_decide or float("inf"))
        checks.remove(check)
        clauses.append(_comparison(gate, check) if isinstance(check, Comparison) else _minimum(gate, check))
        if check.verdict == "inconclusive":
            clauses.append(_outlook(check))
        if gate.own_verdicts:
            clauses.append(f"this project's own gate says {', '.join(dict.fromkeys(gate.own_verdicts))}")
    if others := Counter(check.verdict for check in checks):
        clauses.append("other checks: " + ", ".join(f"{n} {verdict}" for verdict, n in others.items()))
    return "; ".join(clauses)


def _comparison(gate: Gate, check: Comparison) -> str:
    claim = _AGAINST_MARGIN[check.verdict].format(
        label=check.label, baseline=gate.baseline, margin=gate.margin
    )
    low, high = check.ci or (0, 0)
    standing = "clearly better" if low > 0 else "clearly worse" if high < 0 else "not clearly better or worse"
    return (
        f"{claim}; it is {standing}, with a {wording.metric(gate.metric)} difference of "
        f"{wording.precise(check.difference, signed=True)} "
        f"(95% interval {wording.precise_interval(check.ci, signed=True)}) and "
        f"{wording.count(check.wins or 0, 'win')}, {wording.count(check.losses or 0, 'loss', 'losses')} "
        f"and {wording.count(check.ties or 0, 'tie')}"
    )


def _minimum(gate: Gate, check: Minimum) -> str:
    return (
        f"{check.label} {_AGAINST_MINIMUM[check.verdict]} the minimum of {gate.min_score:g}, with a "
        f"{wording.metric(gate.metric)} of {wording.precise(check.value)} "
        f"(95% interval {wording.precise_interval(check.ci)})"
    )


def _outlook(check: Comparison | Minimum) -> str:
    if check.tasks_to_decide is None:
        return "it is so close to the limit that no practical number of tasks would decide it"
    cost = check.cost_to_decide_usd
    price = "at an unknown cost" if cost is None else f"at a cost of about {wording.money(cost)}"
    return f"about {check.tasks_to_decide:,} tasks would decide it, {price if cost != 0 else 'at no cost'}"
