"""Reading and writing JavaScript, which needs no Node."""

import pytest

from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT
from pytest_unbenchmaxxed._languages.javascript.mutants import guard_remainders, with_tolerance

SOLVE = "function solve(n) {\n  return n * 3;\n}"


def block(code, label="js"):
    return f"```{label}\n{code}\n```"


def found(reply):
    code = JAVASCRIPT.extract(reply, "solve")
    return code and code.strip()


@pytest.mark.parametrize(
    "code",
    [
        SOLVE,
        "const solve = (n) => n * 3",
        "const K = 3, solve = (n) => n * K;",
        "let solve;\nsolve = n => n * 3;",
        "var solve = function (n) { return n * 3 };",
        "'use strict'; async function solve(n) { return n * 3 }",
        "/** @param {number} n */ function solve(n) { return n * 3 }",
        "export function solve(n) { return n * 3 }",
        "export const solve = (n) => n * 3;",
        "export default function (n) { return n * 3 }",
        "const triple = (n) => n * 3;\nexport { triple as solve };",
        "exports.solve = (n) => n * 3;",
        "module.exports = (n) => n * 3;",
        "module.exports = {\n  solve(n) { return n * 3 },\n};",
        "const triple = (n) => n * 3;\nmodule.exports = { solve: triple };",
        "const T = [];\nfor (let i = 0; i < 5; i++) T[i] = i * i;\n" + SOLVE + "\nconsole.log(solve(1));",
        "function solve(n) { return n *",
    ],
)
def test_each_way_to_define_solve_is_found_unedited(code):
    assert found(f"Here it is:\n\n{block(code)}\n\nThat's all.") == code
    assert found(code) == code


@pytest.mark.parametrize(
    "demo",
    [
        "console.log(solve(2));",
        "const { solve } = require('./solution');\nsolve(2);",
        "const solve = require('./solution.js');",
        "import { solve } from './solution.js';",
        "module.exports = { solve };",
        "module.exports = { solve: solve };",
        "module.exports = solve;",
        "exports.solve = solve;",
        "export default solve;",
        "// function solve(n) is above\nsolve(2) === 6",
        "function solveSlowly(n) { return n + n + n }",
    ],
)
def test_a_later_block_that_only_uses_solve_is_passed_over(demo):
    assert found(f"{block(SOLVE)}\nTry it:\n{block(demo)}") == SOLVE
    assert found(block(demo)) is None


@pytest.mark.parametrize(
    "reply",
    [
        f"Answer:\n{block(SOLVE)}",
        f"Solution\n{block(SOLVE, '')}\n",
        f"{SOLVE}\n```",
        f"```javascript\n{SOLVE}",
        f"Here's the code:\n\n{SOLVE}\n\nIt runs in O(1), and it's exact.",
        f"{SOLVE}\n\n Output:\n",
        f"## Solution\n{SOLVE}\nDone.",
        f"{SOLVE}\n\n**Why:** `n * 3` triples it.\n\n- one step\n- no loop",
        f"hmm {block('function solve(n) { return 0 }')}</think>{block(SOLVE)}",
        f"<think>\nfunction solve(n) {{ return 0 }}\n</think>\n{SOLVE}",
        f"{block('function solve(n) { return 0 }')}\nNo, rather:\n{block(SOLVE)}",
        "\ufeff" + block(SOLVE).replace("\n", "\r\n"),
    ],
)
def test_prose_fences_and_drafts_are_left_behind(reply):
    assert found(reply) == SOLVE


def test_unfinished_thinking_and_other_languages_are_no_answer():
    assert found(f"<think>\n{block(SOLVE)}") is None
    assert found(block("def solve(n):\n    return n * 3", "python")) is None


@pytest.mark.parametrize(
    "code",
    [
        "const a = x / 2, b = y / 3; // it's fine",
        "if (ok) /['(]/.test(s); s.replace(/[/]\\)/g, '')",
        "const t = `a ${ { b: `c ${d} }` }.b } (`, u = String.raw`\\d`",
        "const half = i++ / 2, big = 1_000n ** 2n, q = a?.b ?? (c ?.5 : 1e-3), r = o.in / 2",
        "#!/usr/bin/env node\nclass A extends B { static #n = 0; get größe() { return A.#n } }",
        "outer: for (const x of xs) { continue outer }\nconst fence = '```'",
        "for (let i = 0; ; i++) if (i) break\nelse i++",
        "const big = 1e1_0, \\u0061b = 1, c\\u{64} = 2",
    ],
)
def test_tricky_source_is_no_syntax_error(code):
    assert JAVASCRIPT.syntax_error(code) is None


@pytest.mark.parametrize(
    "statement",
    [
        "let using = 1; using += 1;",
        "let a\n  [a] = [1]",
        "let a = 1\n  in2 = 2",
        "const s = String.raw`\\u it's (`;",
    ],
)
def test_code_that_node_runs_and_the_grammar_refuses_is_read_mutated_and_guarded(statement):
    code = f"function solve(n) {{\n  {statement}\n  return n % 3;\n}}"
    assert found(f"Here it is:\n\n{code}\n\nIt runs in constant time.") == code
    assert code.replace("%", " / ") in JAVASCRIPT.mutants(code)
    assert guard_remainders(code) == code.replace("n %", " ubx_exact(n )%")


def test_any_characters_come_through_unchanged():
    code = "f('é\ud800😀', größe % m)"
    assert JAVASCRIPT.mutants(code) == [code.replace("%", " / ")]
    assert guard_remainders(code) == code.replace("größe ", " ubx_exact(größe )")


@pytest.mark.heavy
@pytest.mark.parametrize(
    "rest",
    ["a" + ".b" * 100_000, "[" * 100_000 + "]" * 100_000, "String.raw`\\u" + "a\n/*" * 100_000 + "`"],
    ids=["chained", "nested", "read again and again"],
)
def test_a_hostile_program_is_read_to_its_end(rest):
    """At this size, quadratic time would never finish."""
    assert JAVASCRIPT.mutants(f"a % m;\n{rest}")[0] == f"a  /  m;\n{rest}"
    assert guard_remainders(f"a % m;\n{rest}") == f" ubx_exact(a )% m;\n{rest}"


def test_a_syntax_error_names_its_line():
    assert JAVASCRIPT.syntax_error("function f() {\n  return (1];\n}") == "line 2: unmatched bracket"
    assert JAVASCRIPT.syntax_error("\n\nfunction f() {") == "line 3: unclosed bracket"


def test_mutants_change_code_and_leave_text_alone():
    code = "function* f(a) { if (a < 2) yield `1 + ${Math.min(a)}`; /* 3 > 4 */ return /5+/.test('6-7') }"
    squeezed = code.replace(" ", "")
    changes = [("a<2", "false"), ("a<2", "a<=2"), ("a<2", "a<(3)"), ("a<2", "a<(1)"), ("min", "max")]
    assert [each.replace(" ", "") for each in JAVASCRIPT.mutants(code)] == [
        squeezed.replace(*each) for each in changes
    ]


def test_literals_are_written_as_arguments_arrive():
    value = [
        None,
        True,
        1.5,
        2**53 - 1,
        -(2**53),
        'é"',
        "\ud800\n",
        (1,),
        {10, 2},
        {1: "a"},
        {"__proto__": {}},
    ]
    assert JAVASCRIPT.literal(value, 500) == (
        '[null, true, 1.5, 9007199254740991, -9007199254740992n, "é\\"", "\\ud800\\n", [1], '
        'new Set([2, 10]), new Map([[1, "a"]]), {["__proto__"]: {}}]'
    )
    assert JAVASCRIPT.literal(list(range(1000)), 12) == "[0, 1, 2,..."


@pytest.mark.parametrize(
    ("code", "guarded"),
    [
        ("x = c + a[i] * f(b).d % m", "x=c+ubx_exact(a[i]*f(b).d)%m"),
        ("return (a + b) % m % 2", "returnubx_exact(ubx_exact((a+b))%m)%2"),
        ("if (ok) (-a % m)", "if(ok)(ubx_exact(-a)%m)"),
        ("t[i] %= m", "t[i]%=(ubx_exact(t[i]),false)?0:m"),
        ("x = `${a}` * b % m", "x=ubx_exact(`${a}`*b)%m"),
        ("x = a * { b: 1 }[k] % m", "x=ubx_exact(a*{b:1}[k])%m"),
        ("x = a * await b % m", "x=ubx_exact(a*awaitb)%m"),
        ("x = of[i] * b % m", "x=ubx_exact(of[i]*b)%m"),
        ("x = o.for(a) - b % m", "x=o.for(a)-ubx_exact(b)%m"),
        ("x = 1\n++b % m", "x=1\nubx_exact(++b)%m"),
    ],
)
def test_the_whole_dividend_is_guarded(code, guarded):
    assert guard_remainders(code).replace(" ", "") == guarded


def test_whole_numbers_get_a_tolerance_only_where_other_tests_expect_fractions():
    assert with_tolerance(["2", "2.5"]) == ["2.0", "2.5"]
    assert with_tolerance(["[3,2]", "[4,2.5]", "null"]) == ["[3,2.0]", "[4,2.5]", "null"]
    assert with_tolerance(['{"n":1,"all":[2]}', '{"n":2,"all":[1,0.5]}']) == [
        '{"n":1,"all":[2.0]}',
        '{"n":2,"all":[1.0,0.5]}',
    ]
    assert with_tolerance(['[1,"a.b"]', "[2,true]"]) == ['[1,"a.b"]', "[2,true]"]
