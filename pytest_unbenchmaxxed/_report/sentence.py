"""The gate's decision in one line that a manager can read."""

from collections import Counter

from pytest_unbenchmaxxed._report import wording
from pytest_unbenchmaxxed._scorecard import Comparison, Gate, Minimum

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
