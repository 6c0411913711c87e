import contextlib
import re
from pathlib import Path

import pytest

from pytest_unbenchmaxxed import Answer, Rejected, UsageError
from pytest_unbenchmaxxed._categories.functions import building
from pytest_unbenchmaxxed._categories.functions.cases import CaseGenerator
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT
from pytest_unbenchmaxxed._records import DIFFICULTIES
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._seeds import derive
from tests.support.categories import installed
from tests.support.function_tasks import recipe
from tests.support.sandboxes import needs_node

DOCS = (Path(__file__).parents[2] / "docs" / "categories.md").read_text(encoding="utf-8")
TASK_FILE = re.search(r"````markdown\n(.*?)````", DOCS, re.S)[1]
NUMBERS = "function* generate_tests(rng) { for (let i = 0; i < 40; i++) yield [rng.randint(1, 9999)] }"


@pytest.fixture(scope="module")
def task(node_sandbox):
    return installed("javascript").build(TASK_FILE, recipe(), 30, node_sandbox)


@pytest.fixture
def build(javascript, node_sandbox, monkeypatch):
    monkeypatch.setattr(building, "MUTANTS", 0)  # Each would start a Node.

    def built(result, generator=NUMBERS):
        source = (
            f"# T\n\n## Spec\n\nA number.\n\n## Reference\n\n```js\nconst solve = (n) => {result}\n```\n\n"
            f"## Generator\n\n```js\n{generator}\n```\n"
        )
        return javascript.build(source, recipe(), 10, node_sandbox)

    return built


@pytest.fixture
def verdicts(javascript, node_sandbox):
    return lambda task, text: [
        each.verdict for each in javascript.grade(task, Answer(text=text), node_sandbox)
    ]


def draw(sandbox, generator, seed="a"):
    inputs, reproducible = CaseGenerator(generator, derive(seed), JAVASCRIPT, sandbox).draw(50, 0)
    return [each.arguments for each in inputs], reproducible


@needs_node
def test_the_documented_task_is_sound_and_its_controls_rank(task, javascript, node_sandbox, verdicts):
    passed = {
        name: verdicts(task, javascript.control(name, task, "seed", node_sandbox).text).count("pass")
        for name in ("examples", "mutant", "reference")
    }
    assert passed["examples"] < passed["mutant"] < passed["reference"] == 30
    assert task.checks["mutants_caught"] == task.checks["mutants"] >= 8
    assert task.prompt.startswith("Write a JavaScript function `solve`")
    assert javascript.workspace(task).answer_file == "solution.js"


@needs_node
@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("I cannot help.", "no-code"),
        ("function solve() {}", "wrong"),
        ("```ts\nfunction solve(loads: number[]): number { return 0 }\n```", "crash"),
    ],
)
def test_misses_get_their_verdict(task, verdicts, text, verdict):
    assert set(verdicts(task, text)) == {verdict}


@needs_node
def test_a_big_result_must_be_exact(build, verdicts):
    task = build("2n ** 60n + 2n * BigInt(n) + 1n")
    assert re.search(r"-> \d{19}n", task.prompt)
    assert set(verdicts(task, "const solve = (n) => (1n << 60n) + BigInt(2 * n + 1)")) == {"pass"}
    assert set(verdicts(task, "const solve = (n) => 2 ** 60 + 2 * n + 1")) == {"wrong"}


@needs_node
def test_a_fraction_that_comes_out_whole_keeps_its_tolerance(build, verdicts):
    assert set(verdicts(build("n / 2"), "const solve = (n) => n / 2 + 1e-9")) == {"pass"}


@needs_node
@pytest.mark.parametrize(
    ("result", "generator", "reason"),
    [
        ("n * 1e16", NUMBERS, "a result leaves 2^53"),
        ("String(n)", NUMBERS.replace("9999)", "9999) * 1e16"), "an argument leaves 2^53"),
        ("(n * 123456789 * 987654321) % 1000000007", NUMBERS, "the reference takes a remainder past 2^53"),
        ("n + Math.random()", NUMBERS, "reference is not deterministic"),
        ("n", NUMBERS.replace("[rng.randint(1, 9999)]", "7"), "something other than argument lists"),
        ("n", NUMBERS.replace("1, 9999", "9, 1"), "generator crashes"),
        ("(n", NUMBERS, "syntax error in the reference"),
    ],
)
def test_an_unsound_task_is_rejected(build, result, generator, reason):
    with pytest.raises(Rejected, match=re.escape(reason)):
        build(result, generator)


@needs_node
def test_a_remainder_in_bigint_is_accepted(build):
    assert build("(BigInt(n % 5000) * 123456789n * 987654321n) % 1000000007n").tests == 10


@needs_node
def test_the_rng_follows_its_seed_and_keeps_its_bounds(node_sandbox):
    generator = """exports.generate_tests = (rng) => Array.from({ length: 60 }, () => [
      rng.randint(-1, 1), rng.choice("ab"), rng.sample([1, 2, 3], 2), rng.shuffle([1, 2, 3]),
      rng.uniform(2, 3)])"""
    cases, reproducible = draw(node_sandbox, generator)
    numbers, letters, samples, orders, reals = zip(*cases, strict=True)
    assert reproducible
    assert cases != draw(node_sandbox, generator, "b")[0]
    assert (set(numbers), set(letters)) == ({-1, 0, 1}, {"a", "b"})
    assert len(set(map(tuple, samples))) == len(set(map(tuple, orders))) == 6
    assert all(2 <= real < 3 for real in reals)


@needs_node
@pytest.mark.parametrize("source", ["Math.random()", "Date.now() >> 20", "new Date().toDateString()"])
def test_other_randomness_is_not_reproducible(node_sandbox, source):
    assert not draw(node_sandbox, NUMBERS.replace("9999)", f"9999), {source}"))[1]


def test_a_missing_node_is_a_usage_error(javascript, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with contextlib.closing(open_sandbox("native")) as sandbox, pytest.raises(UsageError, match="Node 18"):
        javascript.check(sandbox)


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
def test_a_teacher_is_asked_for_javascript_alone(javascript, difficulty):
    prompt = javascript.teacher_prompt(recipe(difficulty), 30)
    assert "```javascript" in prompt
    assert "function* generate_tests(rng)" in prompt
    assert "python" not in prompt.lower()
