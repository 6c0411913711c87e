"""The upgrade gate: may the candidates replace the baseline?"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, get_args

import numpy as np

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Look, Manifest
from pytest_unbenchmaxxed._scorecard import (
    Comparison,
    Gate,
    GateRules,
    GateVerdict,
    Growth,
    Minimum,
    Scorecard,
    Stopping,
)
from pytest_unbenchmaxxed._scoring.checks import Check
from pytest_unbenchmaxxed._scoring.extremes import too_easy_for
from pytest_unbenchmaxxed._scoring.intervals import Sample, fewest_tasks
from pytest_unbenchmaxxed._scoring.looks import checks_of, earlier_verdicts
from pytest_unbenchmaxxed._scoring.losses import causes_of_losses, worse_families
from pytest_unbenchmaxxed._scoring.sentence import sentence
from pytest_unbenchmaxxed._scoring.sheets import NO_ANSWER, Sheet

_BEST_TO_WORST: tuple[GateVerdict, ...] = get_args(GateVerdict)


@dataclass(frozen=True)
class Setting:
    """What the gate must know of the suite, beyond its scorecard."""

    manifest: Manifest
    looks: Sequence[Look]
    """Those before this one."""
    growing: str | None
    """The start of the command that would add tasks, if it can grow."""
    families: Mapping[int, str]
    """By task number."""


def judge(card: Scorecard, current: Sequence[Sheet], rules: GateRules, setting: Setting) -> Gate | None:
    if rules.baseline is None and rules.min_score is None:
        return None
    baseline = next((sheet for sheet in current if sheet.result.contestant.id == rules.baseline), None)
    candidates = [sheet for sheet in current if sheet is not baseline]
    reasons = _flaws(card, _served(current)) or _missing_sides(rules, baseline, candidates)
    reasons += _shared_models([*candidates, baseline] if baseline else candidates)
    stopping = _stopping(card, current, candidates, setting) if rules.stop_early and not reasons else None
    comparisons = [Comparison(label=_label(each), verdict="invalid") for each in candidates if baseline]
    minimums = [
        Minimum(label=_label(each), verdict="invalid") for each in candidates if rules.min_score is not None
    ]
    for place, each in enumerate(() if reasons else candidates):
        comparison, minimum = checks = checks_of(each, baseline, rules, setting.manifest, setting.looks)
        reasons += tuple(_doubt(check, each, baseline) for check in checks if check and check.finding.doubt)
        if comparison and baseline and not comparison.finding.doubt:
            wins, losses, ties = Sample.of(comparison.values[: comparison.finding.tasks], (), -1).signs()
            found = _found(comparison, card, [each, baseline])
            shared = each.scores.keys() & baseline.scores.keys()
            numbers = [slot.number for slot in setting.manifest.in_order if slot.number in shared]
            comparisons[place] = Comparison(
                **found,
                difference=comparison.mean,
                wins=wins,
                losses=losses,
                ties=ties,
                lost_by=causes_of_losses(each, baseline, numbers[: comparison.finding.tasks], rules.metric),
                worse_families=worse_families(each, baseline, setting.families, len(candidates)),
            )
        if minimum and not minimum.finding.doubt:
            minimums[place] = Minimum(**_found(minimum, card, [each]), value=minimum.mean)
    reasons = tuple(dict.fromkeys(reasons))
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
        growth=_growth([*comparisons, *minimums], card, current, setting),
        stopping=stopping,
        too_easy=too_easy_for(card, rules.baseline) if rules.metric == "score" else None,
        earlier=earlier_verdicts(setting.looks, [sheet.result.contestant.id for sheet in candidates]),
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


def too_few_tasks(tasks: int, rules: GateRules, any_time: float | None = None) -> str | None:
    """The warning, before anything is paid for, that the gate is all but sure not to pass."""
    hurdles = []
    if rules.baseline is not None:
        hurdles.append(
            (
                rules.margin,
                f"identical answers could not be shown to be within {wording.threshold(rules.margin)} points",
            )
        )
    if rules.min_score is not None:
        hurdles.append(
            (
                1 - rules.min_score,
                f"perfect answers could not be shown to reach {wording.threshold(rules.min_score)} points",
            )
        )
    if not hurdles:
        return None
    allowance, hurdle = min(hurdles)
    needed = fewest_tasks(allowance, any_time)
    if needed is None:
        return f"Even {hurdle}, however many tasks there are."
    if tasks >= needed:
        return None
    return (
        f"The gate can hardly pass on {wording.count(tasks, 'task')}: even {hurdle}. "
        f"That takes at least {needed:,} tasks (--ubx-n {needed}), and real models need more."
    )


_UNDECIDED = Gate.model_construct(verdict="invalid", blocks=True, sentence="")


def _conclude(gate: Gate, **findings: object) -> Gate:
    gate = gate.model_copy(update=findings)
    verdicts = [check.verdict for check in (*gate.comparisons, *gate.minimums)] + list(gate.own_verdicts)
    verdict = "invalid" if gate.invalid_because else max(verdicts, key=_BEST_TO_WORST.index)
    let_through = verdict == "pass" or (verdict == "inconclusive" and gate.on_inconclusive == "pass")
    growth = gate.growth if verdict == "inconclusive" else None
    gate = gate.model_copy(update={"verdict": verdict, "blocks": not let_through, "growth": growth})
    return gate.model_copy(update={"sentence": sentence(gate)})


def _flaws(card: Scorecard, served: Iterable[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    reasons = [f"the run is incomplete: {problem.rstrip('.')}" for problem in card.problems[:1]]
    reasons += [problem.rstrip(".") for problem in card.problems[1:]]
    if card.partial:
        reasons.append("the run is partial: only some tests were run")
    reasons += _changed_models(served)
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


def is_void(sheets: Sequence[Sheet]) -> bool:
    """Whether the models that really answered make the gate invalid, whatever further answers say."""
    return bool(_changed_models(_served(sheets)) or _shared_models(sheets))


def _served(sheets: Sequence[Sheet]) -> list[tuple[str, Sequence[str]]]:
    return [(_label(sheet), sheet.usage.served_models) for sheet in sheets]


def _changed_models(served: Iterable[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    return tuple(
        f"{label} was answered by different models ({wording.some(models)})"
        for label, models in served
        if len(models) > 1
    )


def _shared_models(sheets: Sequence[Sheet]) -> tuple[str, ...]:
    return tuple(
        f"{_label(one)} and {_label(other)} were answered by one model ({one.usage.served_models[0]})"
        for one, other in combinations(sheets, 2)
        if _one_model_under_two_names(one, other)
    )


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


def _found(check: Check, card: Scorecard, sheets: Sequence[Sheet]) -> dict[str, Any]:
    """What a comparison and a minimum share. The candidate's sheet comes first."""
    tasks = check.tasks_to_decide() if check.finding.verdict == "inconclusive" else None
    return {
        "label": _label(sheets[0]),
        "verdict": check.finding.verdict,
        "tasks": check.finding.tasks,
        "ci": check.interval,
        "confidence": check.confidence,
        "tasks_to_decide": tasks,
        "cost_to_decide_usd": _cost_up_to(tasks, card, sheets) if tasks else None,
    }


def _doubt(check: Check, candidate: Sheet, baseline: Sheet | None) -> str:
    doubt = check.finding.doubt
    if baseline and doubt == "no progress":
        return f"{_label(candidate)} and {_label(baseline)} both scored next to nothing{_silence(baseline)}"
    if baseline and doubt == "silent baseline":
        return f"the baseline {_label(baseline)} gave too few answers to compare with{_silence(baseline)}"
    cut = baseline if baseline and doubt == "baseline's limit" else candidate
    flags = [flags for verdict, flags in cut.result.default_limits.items() if verdict in cut.verdicts]
    return (
        f"the verdict hangs on answers of {_label(cut)} that met a limit which you did not set"
        f"{_silence(cut)}: set {' and '.join(flags)}, to raise it or to accept it"
    )


def _silence(sheet: Sheet) -> str:
    answers = sheet.result.answers
    causes = Counter(answer.verdicts[0] for answer in answers if NO_ANSWER.issuperset(answer.verdicts))
    told = ", ".join(f"{times:,} {cause}" for cause, times in causes.most_common())
    return f" ({told}, of {wording.count(len(answers), 'answer')})" if causes else ""


def _growth(
    checks: Sequence[Comparison | Minimum], card: Scorecard, current: Sequence[Sheet], setting: Setting
) -> Growth | None:
    undecided = [check for check in checks if check.verdict == "inconclusive"]
    if not (tasks := max((check.tasks_to_decide or 0 for check in undecided), default=0)):
        return None
    # With --ubx-stop-early, a candidate that is decided costs no more.
    decided = {check.label for check in checks} - {check.label for check in undecided}
    return Growth(
        tasks=tasks,
        cost_usd=_cost_up_to(tasks, card, [sheet for sheet in current if _label(sheet) not in decided]),
        command=setting.growing and f"{setting.growing} --ubx-n {tasks} --ubx-stop-early",
    )


def _stopping(
    card: Scorecard, current: Sequence[Sheet], candidates: Sequence[Sheet], setting: Setting
) -> Stopping:
    ceiling = len(setting.manifest.slots)
    return Stopping(
        ceiling=ceiling,
        tasks=max(len(sheet.scores) for sheet in candidates),
        answers_saved=sum(len(sheet.result.unasked) * sheet.result.trials for sheet in current),
        saved_usd=_cost_up_to(ceiling, card, current),
    )


def _cost_up_to(tasks: int, card: Scorecard, sheets: Sequence[Sheet]) -> float | None:
    """Of the tasks and of these contestants' answers that are missing to that size, at the prices so far."""
    parts = [(card.validation.cost_usd, max(card.validation.accepted, card.tasks))]
    parts += [(sheet.usage.cost_usd, len(sheet.scores)) for sheet in sheets]
    if any(cost is None for cost, _ in parts):
        return None
    return round(sum(cost * max(0, tasks - done) / done for cost, done in parts if cost), 12)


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
