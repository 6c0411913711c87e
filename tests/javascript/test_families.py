import pytest

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.functions.problem import Solution
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT
from pytest_unbenchmaxxed._languages.javascript.mutants import mutants
from pytest_unbenchmaxxed._records import DIFFICULTIES
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._values import decode, encode
from tests.support.families import composed
from tests.support.function_tasks import recipe
from tests.support.sandboxes import needs_node

NAMES = FAMILIES["javascript"]
each_family = pytest.mark.parametrize("turn", range(len(NAMES)), ids=NAMES)
each_difficulty = pytest.mark.parametrize("difficulty", DIFFICULTIES)

# Many tasks in one Node. A generator's large cases come after its first 40.
DISAGREEMENTS = """
function solve(reference, naive, generator, seed) {
  const [fast, slow] = [reference, naive].map((code) => new Function(code + ";return solve")());
  const next = new Function(generator + ";return ubx_next_case")();
  const cases = Array.from({ length: 82 }, () => next(seed, 40)).filter(Boolean);
  return cases.filter((each) => String(show(fast(...each))) !== String(show(slow(...each))));
}
const show = (value) => JSON.stringify(value, (key, item) => (typeof item === "bigint" ? `${item}` : item));
"""
UNPARSABLE = (
    "const solve = (codes) => codes.filter((code) => { try { new Function(code) } catch { return true } })"
)


def results(sandbox, code, inputs):
    with Solution(code, JAVASCRIPT, sandbox).run(list(map(encode, inputs)), [30] * len(inputs)) as calls:
        return [decode(call.value) if call.status == "ok" else (call.status, call.detail) for call in calls]


@needs_node
@each_family
@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.heavy)])
def test_the_reference_agrees_with_the_direct_solution(node_sandbox, turn, count):
    tasks = [
        composed("javascript", recipe(level, derive(n), turn)) for level in DIFFICULTIES for n in range(count)
    ]
    inputs = [
        [task.reference, task.naive, task.generator + JAVASCRIPT.generator_wrapper, derive(number)]
        for number, task in enumerate(tasks)
    ]
    assert [found for found in results(node_sandbox, DISAGREEMENTS, inputs) if found] == []


@needs_node
def test_mutants_are_valid_javascript(node_sandbox):
    tasks = [composed("javascript", recipe("hard", turn=turn)) for turn in range(len(NAMES))]
    codes = [mutant for task in tasks for mutant in mutants(task.reference)]
    assert len(codes) > 400
    assert results(node_sandbox, UNPARSABLE, [[codes]]) == [[]]


@each_family
@each_difficulty
def test_task_files_follow_their_seed_and_seldom_repeat(javascript, turn, difficulty):
    files = [javascript.compose(recipe(difficulty, derive(n), turn)) for n in range(100)]
    assert files[0] == javascript.compose(recipe(difficulty, derive(0), turn))
    assert taskfile.parse(files[0]).category == "javascript"
    assert len(set(files)) >= 99


@needs_node
@pytest.mark.heavy
@each_family
def test_a_hard_task_validates_and_its_direct_solution_times_out(javascript, node_sandbox, turn):
    hard = recipe("hard", turn=turn)
    assert javascript.build(javascript.compose(hard), hard, 30, node_sandbox).checks["naive_times_out"] == 1
