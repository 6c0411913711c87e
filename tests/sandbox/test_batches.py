"""A batch gives what its tests would give one by one."""

import pytest

from pytest_unbenchmaxxed._sandbox.inside import wire
from tests.support.sandboxes import calls, needs_node, outcomes

COUNTER = """
import os, threading, time
count = 0
def solve(statement):
    global count
    count += 1
    exec(statement)
    return count
"""
BURN = "end = time.process_time() + {}\nwhile time.process_time() < end: pass"


@pytest.mark.parametrize(
    ("statement", "rest"),
    [
        ("1 / 0", ["crash", 5]),
        (BURN.format(0.01), [4, 5]),
        ("#" * 5000, [4, 5]),
        ("while True: pass", ["timeout", 1]),
        ("os._exit(0)", ["crash", 1]),
        ("count > 1 and os._exit(0)", [1, 2]),
        ("threading.Thread(target=time.sleep, args=[9]).start()", [4, 1]),
    ],
    ids=["raises", "slow", "big input", "loops", "exits", "exits only when used", "leaves a thread"],
)
@pytest.mark.parametrize("batched", [False, True])
def test_state_lasts_as_long_as_the_process(sandbox, statement, rest, batched):
    assert outcomes(sandbox, COUNTER, "", "", "", statement, "", limit=0.1, batched=batched) == [
        1,
        2,
        3,
        *rest,
    ]


def test_results_of_any_size_keep_their_order(sandbox):
    sizes = [*range(600), wire.TRAY_BYTES, 0, 10**5, 1]
    results = outcomes(sandbox, "def solve(n): return '\\n' * n", *sizes, batched=True)
    assert results == ["\n" * size for size in sizes]


def test_a_slow_call_bears_its_own_time(sandbox):
    *quick, slow, after = calls(sandbox, COUNTER, "", "", BURN.format(0.05), "", batched=True)
    assert all(call.seconds <= wire.BATCH_SECONDS for call in quick)
    assert after.seconds < 0.04 < slow.seconds


def test_a_call_cannot_borrow_another_calls_limit(sandbox):
    inputs = ['[""]', '["sum(range(10**7))"]', '[""]']
    results = sandbox.run(COUNTER, "solve", inputs, [5, 0.005, 5], batched=True)
    assert [call.status for call in results] == ["ok", "timeout", "ok"]


def test_a_flooded_tray_gives_no_more_results_than_inputs(sandbox):
    code = f"import os\ndef solve(n):\n    os.write({wire.TRAY_FD}, b'7\\n' * 100)\n    return n"
    assert len(calls(sandbox, code, 1, 2, 3, batched=True)) == 3


@needs_node
def test_javascript_takes_its_inputs_one_by_one(sandbox):
    code = "function solve(n) { return n; }"
    assert outcomes(sandbox, code, 1, 2, 3, language="javascript", batched=True) == [1, 2, 3]
