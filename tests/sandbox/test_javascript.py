import pytest

from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES, RECURSION_LIMIT
from pytest_unbenchmaxxed._values import encode
from tests.support import sandboxes
from tests.support.sandboxes import needs_node

pytestmark = needs_node


def outcomes(sandbox, code, *arguments, **options):
    return sandboxes.outcomes(sandbox, code, *arguments, language="javascript", **options)


def test_the_self_test_passes(sandbox):
    sandbox.check("javascript")


@pytest.mark.parametrize(
    "code",
    [
        "function solve(n) { console.log('x'.repeat(1e6)); process.stdout.write('y'); return n + 1 } // end",
        "'use strict'; const fs = require('fs'), module = 1; const solve = (n) => n + module",
        "module.exports = (n) => n + 1; if (require.main === module) process.exit(0)",
        "module.exports = { solve(n) { return n + 1 } }",
        "import assert from 'node:assert'; export function solve(n) { assert(n); return n + 1 }",
        "export default (n) => n + 1",
        "import { fileURLToPath as path, pathToFileURL as url } from 'url'; const solve = (n) => n + 1;"
        "if (process.argv[1] === path(import.meta.url) || import.meta.url === url(process.argv[1]).href) x()",
        "import { createRequire } from 'module'; createRequire(import.meta.url)('assert');"
        "const os = await import('node:os'); export const solve = (n) => n + os.EOL.length",
        "const solve = (n) => n + 1; if (process.argv[1] === __filename) x(); import('node:assert')",
        "const solve = (n) => n + 1; require('node:test')('it works', () => solve(1))",
        "exports.k = 1; function solve(n) { return n * exports.k + module.exports.k }",
        "async function solve(n) { return n + 1 }",
    ],
)
def test_ways_to_define_the_function(sandbox, code):
    assert outcomes(sandbox, code, 1) == [2]


def test_values_come_back_as_they_went(sandbox):
    values = [
        *(None, True, 0.1, 1.2345678901234567e-20, 2**53 - 1, 2**53 + 1, -(10**30), -(7**6000), float("inf")),
        *(
            'é😀\ud800"\\ 12345678901234567890',
            {1, 2},
            {1: "a"},
            {"$set": [1]},
            {"__proto__": {"a": [2**60]}},
        ),
        list(range(5000)),
    ]
    calls = sandboxes.calls(sandbox, "const solve = (x) => x", *values, language="javascript")
    assert [call.value for call in calls] == list(map(encode, values))


def test_what_values_are_inside_and_outside(sandbox):
    results = {
        "[typeof 1, typeof big, Array.isArray(pair), map instanceof Map]": ["number", "bigint", True, True],
        "2 ** 60": 2**60,
        "new Map([['a', 1], ['b', 2n]])": {"a": 1, "b": 2},
        "new Set([[1, 2]])": {(1, 2)},
        "Int32Array.of(1, 2)": [1, 2],
        "undefined": "invalid",
        "[1, , 2]": "invalid",
        "new Date()": "invalid",
        "(pair[0] = pair)": "invalid",
    }
    code = "function solve([text, big, pair, map]) { return eval(text) }"
    arguments = [[text, 2**53, (1, 2), {1: 2}] for text in results]
    assert outcomes(sandbox, code, *arguments) == list(results.values())


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("throw null", "crash"),
        ("process.exit(0)", "crash"),
        ("(function down() { return down() + 1 })()", "crash"),
        ("for (;;);", "timeout"),
        ("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", "timeout"),
        (f"new Float64Array({MEMORY_BYTES // 4})", "memory"),
    ],
)
def test_a_failure_costs_one_test(sandbox, statement, status):
    code = f"function solve(n) {{ if (n === 2) {{ {statement} }} return n }}"
    assert outcomes(sandbox, code, 1, 2, 3, limit=0.1) == [1, status, 3]


def test_the_memory_for_code_is_the_same_whatever_node_reserves_for_itself(sandbox):
    sizes = [MEMORY_BYTES * 9 // 10, MEMORY_BYTES * 11 // 10]
    code = "const solve = (n) => new Uint8Array(n).length"
    assert outcomes(sandbox, code, *sizes) == [sizes[0], "memory"]


@pytest.mark.heavy
def test_a_full_heap_is_memory(sandbox):
    code = "function solve(n) { const kept = []; while (n) kept.push(new Array(1e6).fill(0.5)); return n }"
    assert outcomes(sandbox, code, 1, 0, limit=60) == ["memory", 0]


def test_starting_node_is_not_a_tests_time(sandbox):
    assert outcomes(sandbox, "const solve = (n) => n", 1, limit=0.015) == [1]


def test_recursion_reaches_the_stated_depth(sandbox):
    code = "const solve = (n) => n && 1 + [n - 1].map((m) => solve(m))[0]"
    assert outcomes(sandbox, code, RECURSION_LIMIT) == [RECURSION_LIMIT]


def test_code_that_does_not_load_fails_every_test(sandbox):
    assert outcomes(sandbox, "function solve( {", 1, 2) == ["crash", "crash"]
