"""The problems for which EvalPlus accepts results other than its reference's.

This file's text is stored with such a task as its judge, and runs in the sandbox: standard library only.
"""

import math
from collections.abc import Callable
from typing import Any


def is_root(result: float, atol: float, coefficients: list[float]) -> bool:
    """HumanEval/32: a polynomial may have several."""
    return abs(sum(each * math.pow(result, power) for power, each in enumerate(coefficients))) <= atol


def is_padded_distance(result: int, atol: float, first: int, second: int) -> bool:
    """Mbpp/558: the shorter number may be padded with zeros."""
    width = len(str(max(first, second)))
    pairs = zip(f"{first:0{width}}", f"{second:0{width}}", strict=True)
    return result == sum(abs(int(one) - int(other)) for one, other in pairs)


def is_upright_area(result: float, atol: float, edge: float, height: float) -> bool:
    """Mbpp/581: the height may be the pyramid's own, not that of a face."""
    return abs(result - round(edge**2 + 2 * edge * math.sqrt(height**2 + (edge / 2) ** 2))) <= atol


def judge(oracle: Callable[..., bool], atol: float, inputs: list[Any]) -> Callable[[int, Any], bool]:
    return lambda test, result: oracle(result, atol, *inputs[test])
