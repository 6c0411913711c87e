"""pass@k: the chance that at least one of k answers to a task passes every hidden test."""

from collections.abc import Iterator
from functools import cache
from math import comb

from pytest_unbenchmaxxed._scoring.intervals import Sample
from pytest_unbenchmaxxed._scoring.sheets import Sheet

_USUAL = (*range(1, 11), 16, 20, 25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000)


@cache
def estimate(trials: int, solved: int, k: int) -> float:
    """Unbiased (Chen et al. 2021): the share of all draws of k trials that hold a solved one."""
    return 1 - comb(trials - solved, k) / comb(trials, k)


def pass_at(sheet: Sheet) -> Iterator[tuple[str, Sample]]:
    """For the usual k, and the most that every task has trials for."""
    if most := min((trials for trials, _ in sheet.tries.values()), default=0):
        for k in (*(each for each in _USUAL if each < most), most):
            yield str(k), sheet.sample_of([estimate(*tries, k) for tries in sheet.tries.values()])
