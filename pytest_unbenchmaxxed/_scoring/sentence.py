"""The gate's verdict in one line, for someone who has not read the manual."""

from collections import Counter
from collections.abc import Iterator

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._scorecard import Comparison, Gate, Minimum

_MOST_REASONS = 3
_MOST_DECIMALS = 4


def sentence(gate: Gate) -> str:
    """The verdict, a colon and the grounds. A command comes last, so that it can be copied."""
    waived = gate.verdict != "pass" and not gate.blocks
    verdict = wording.VERDICTS[gate.verdict].title() + " (let through by --ubx-on-inconclusive pass)" * waived
    return wording.plain(f"{verdict}: {' '.join(_grounds(gate))}")


def _grounds(gate: Gate) -> Iterator[str]:
    if reasons := gate.invalid_because:
        more = f"; and {len(reasons) - _MOST_REASONS} more" if len(reasons) > _MOST_REASONS else ""
        yield f"nothing can be concluded, since {'; '.join(reasons[:_MOST_REASONS])}{more}."
        return
    checks: list[Comparison | Minimum] = [*gate.comparisons, *gate.minimums]
    decisive = [check for check in checks if check.verdict == gate.verdict]
    # Of several undecided checks, the one that needs the most tasks holds up the gate.
    check = max(decisive, key=lambda each: each.tasks_to_decide or float("inf"), default=None)
    own = ", ".join(wording.VERDICTS[each] for each in dict.fromkeys(gate.own_verdicts))
    if check:
        checks.remove(check)
        yield _comparison(gate, check) if isinstance(check, Comparison) else _minimum(gate, check)
        if gate.stopping and check.tasks and check.tasks < gate.stopping.tasks:
            yield f"That verdict came after {check.tasks:,} of the {gate.stopping.tasks:,} tasks."
    if own:
        yield f"{'Your' if check else 'your'} own gate (pytest_ubx_gate) says {own}."
    if others := Counter(wording.VERDICTS[each.verdict] for each in checks):
        yield f"Other checks: {', '.join(f'{number} {verdict}' for verdict, number in others.items())}."
    is_open = check is not None and check.verdict == "inconclusive"
    if easy := gate.too_easy:
        harder = f" (for harder ones: {easy.command})." if is_open else f". For harder ones: {easy.command}"
        yield f"These tasks are too easy to rank {wording.some(easy.labels)}{harder}"
    if check and is_open:
        if _confidence(check):
            yield "Looking again calls for that extra confidence, which widens the range."
        yield _outlook(gate, check)


def _comparison(gate: Gate, check: Comparison) -> str:
    difference, (low, high), margin = check.difference or 0, check.ci or (0, 0), gate.margin or 0
    decimals = _decimals(-margin, low, high)
    solved = gate.metric == "solved-rate"
    less, more = ("fewer", "more") if solved else ("worse", "better")

    def size(value: float) -> str:
        return _hundredths(abs(value), decimals)

    gap, way = f"{abs(float(wording.change(difference, decimals))):g}", less if difference < 0 else more
    if solved:
        standing = "about as many tasks" if gap == "0" else f"{gap} {way} tasks in 100"
        standing = f"fully solves {standing}"
    else:
        standing = "scores about the same" if gap == "0" else f"is {_with_unit(gap)} {way}"
    if gap != "0" and (high < 0 or low > 0):
        between = " and ".join(map(size, sorted((low, high), key=abs)))
    else:
        ends = [f"{size(end)} {less if end < 0 else more}" for end in (low, high)]
        if gap == "0" and not solved:
            ends[0] = ends[0].replace(size(low), _with_unit(size(low)), 1)
        between = " and ".join(ends[::-1] if difference < 0 and gap != "0" else ends)
    allowed = wording.threshold(margin) + ("" if difference < 0 and gap != "0" else f" {less}")
    so = {
        "pass": f", so it may replace {gate.baseline}",
        "fail": f", so it should not replace {gate.baseline}",
    }
    return (
        f"{check.label} {standing} (between {between}{_confidence(check)}). "
        f"You allow {allowed}{so.get(check.verdict, '')}."
    )


def _minimum(gate: Gate, check: Minimum) -> str:
    least, (low, high) = gate.min_score or 0, check.ci or (0, 0)
    decimals = _decimals(least, low, high)
    value, *ends = (f"{float(wording.points(each, decimals)):g}" for each in (check.value or 0, low, high))
    solved = gate.metric == "solved-rate"
    standing = f"fully solves {value} tasks in 100" if solved else f"scores {_with_unit(value)}"
    return (
        f"{check.label} {standing} (between {' and '.join(ends)}{_confidence(check)}). "
        f"You require {wording.threshold(least)}."
    )


def _decimals(threshold: float, *ends: float) -> int:
    """As few as show on which side of the threshold each end of an interval lies."""

    def shows(end: float, decimals: int) -> bool:
        gap = round(100 * (end - threshold), 9)
        return gap == 0 or round(round(100 * end, decimals) - 100 * threshold, 9) * gap > 0

    enough = (each for each in range(_MOST_DECIMALS) if all(shows(end, each) for end in ends))
    return next(enough, _MOST_DECIMALS)


def _hundredths(share: float, decimals: int) -> str:
    return f"{round(100 * share, decimals):g}"


def _with_unit(number: str) -> str:
    return f"{number} point{'s' * (number != '1')}"


def _confidence(check: Comparison | Minimum) -> str:
    return "" if round(check.confidence, 6) == 0.95 else f", with {check.confidence:.0%} confidence"


def _outlook(gate: Gate, check: Comparison | Minimum) -> str:
    if check.tasks_to_decide is None or not (growth := gate.growth):
        return "Even the largest suite would probably not settle it."
    usd = growth.cost_usd
    price = "" if not usd else f" (${usd:,.0f})" if usd >= 10 else f" ({wording.money(usd)})"
    more = growth.tasks - (check.tasks or 0)
    # It is an estimate, so two digits are all that it has.
    about = f"{int(float(f'{more:.2g}')):,} more{price}"
    too_few = f"It takes more than {wording.count(check.tasks or 0, 'task')} to decide."
    if growth.command:
        return f"{too_few} Up to about {about}, stopping once it is sure, would settle it: {growth.command}"
    return f"{too_few} About {about} would settle it."
