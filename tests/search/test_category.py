"""Grading, controls and whole runs of `search`."""

import dataclasses
import random
from collections import Counter
from contextlib import closing

import pytest

from benchmarks.search_ladder.solvers import ladder
from pytest_unbenchmaxxed import Answer, Recipe, Rejected, UsageError
from pytest_unbenchmaxxed._categories.search import drivers, problem
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.search import rungs
from tests.support.categories import installed
from tests.support.model_server import ModelServer
from tests.support.runs import whole_run
from tests.support.sandboxes import opened
from tests.support.search import family_named, task_of

NAMES = FAMILIES["search"]
SEARCH = installed("search")


@pytest.fixture(scope="module")
def task(sandbox):
    return task_of("boards", sandbox)


def reply(code):
    return Answer(text=f"Here it is.\n\n```python\n{code}\n```")


def verdicts(task, answer, sandbox):
    return [outcome.verdict for outcome in SEARCH.grade(task, answer, sandbox)]


def first_instance(task):
    return task.model_copy(
        update={"tests": 16, "data": task.data | {"instances": task.data["instances"][:1]}}
    )


def controls(task, sandbox):
    answers = {name: SEARCH.control(name, task, "0", sandbox) for name in SEARCH.controls}
    return {name: Counter(verdicts(task, answer, sandbox)) for name, answer in answers.items()}


CONTROLS = {
    "reference": {"pass": 96},
    "mutant": {"pass": 80, "infeasible": 16},
    "textbook": {"pass": 12, "suboptimal": 84},
    "examples": {"infeasible": 96},
}


def test_the_controls_mark_the_ceiling_the_greedy_rung_and_the_floor(task, sandbox):
    assert controls(task, sandbox) == CONTROLS


@pytest.mark.heavy
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
@pytest.mark.parametrize("name", NAMES)
def test_the_controls_of_every_family(name, difficulty, sandbox):
    assert controls(task_of(name, sandbox, difficulty, difficulty), sandbox) == CONTROLS


@pytest.mark.heavy
@pytest.mark.parametrize(
    "kind", ["none", "bubblewrap", pytest.param("container", marks=pytest.mark.needs("podman"))]
)
def test_every_sandbox_gives_the_same_verdicts(kind, task):
    with closing(opened(kind)) as other:
        assert controls(task, other) == CONTROLS


@pytest.mark.parametrize("name", NAMES)
def test_rungs_fall_from_the_greedy_cost_towards_the_optimum(name):
    family, rng = family_named(name), random.Random(0)
    for _ in range(30):
        shares = rungs.shares(family.crowd, family.draw(rng), rng.choice(family.sizes[2:]) / family.sizes[4])
        assert len(shares) == problem.RUNGS - 3
        assert [1, *shares, 0] == sorted({1, *shares, 0}, reverse=True)


def test_a_cost_passes_the_rungs_that_it_does_not_exceed():
    instance = problem.Instance(given={}, plant=[], rungs=(40, 20, 20, 7, 0))
    passed = {cost: problem.Trial(cost).verdicts(instance).count("pass") for cost in (41, 40, 21, 20, 1, 0)}
    assert passed == {41: 1, 40: 2, 21: 2, 20: 4, 1: 5, 0: 6}


@pytest.mark.parametrize(
    ("code", "verdict", "told"),
    [
        ("def solve(instance, seconds): return [[0, 0, 0]]", "infeasible", "not a list of"),
        ("def solve(instance, seconds): return object()", "infeasible", "a value is"),
        ("def solve(instance, seconds): return 'x' * 2_000_000", "infeasible", "far too long"),
        ("def solve(instance, seconds):\n    return instance['no']", "crash", "(line 2)"),
        ("def solve(instance, seconds):\n    while True: pass", "timeout", "timeout"),
        ("def solve(instance, seconds): pass\nfor _ in range(3 * 10**7): pass", "timeout", "timeout"),
        ("def solve(instance, seconds): return bytearray(2**31)", "memory", "memory"),
        ("print('no solver')", "no-code", "no code"),
    ],
)
def test_without_a_feasible_solution_every_rung_is_missed(code, verdict, told, task, sandbox, monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.search.category.allowance", lambda sandbox: 0.12)
    task = first_instance(task)
    assert verdicts(task, reply(code), sandbox) == [verdict] * 16
    assert told in SEARCH.explain(task, reply(code), sandbox)
    assert SEARCH.failing_tests(task, reply(code), dict.fromkeys(range(1, 17), verdict), sandbox)


def test_the_viewer_gets_the_cost_of_a_new_run(task, sandbox):
    task = first_instance(task)
    most = task.data["instances"][0]["rungs"][-2]
    missed = dict.fromkeys((15, 16), "suboptimal")
    (miss,) = SEARCH.failing_tests(task, SEARCH.control("textbook", task, "", sandbox), missed, sandbox)
    assert miss.expected.startswith(f"cost {most} or less")
    assert int(miss.got.removeprefix("cost ").removesuffix(", in a new run")) > most
    (miss,) = SEARCH.failing_tests(task, SEARCH.control("reference", task, "", sandbox), missed, sandbox)
    assert miss.got == f"cost 0, in a new run; when graded, above {most}"


@pytest.mark.parametrize(("multiple", "first"), [(1.0, "pass"), (1.5, "timeout")])
def test_the_limit_in_the_prompt_is_the_one_enforced(multiple, first, task, sandbox, monkeypatch):
    monkeypatch.setattr("pytest_unbenchmaxxed._categories.search.category.allowance", lambda sandbox: 0.3)
    code = f"""import time
def solve(instance, seconds):
    started = time.process_time()
    while time.process_time() - started < {multiple} * seconds: pass
    return {task.data["instances"][0]["plant"]}"""
    assert "`1.25 * seconds` of CPU time" in task.prompt
    assert verdicts(first_instance(task), reply(code), sandbox)[0] == first


def test_a_machine_half_as_fast_allows_twice_the_time():
    @dataclasses.dataclass
    class Machine:
        timings: list

        def evaluate(self, *arguments, **options):
            return [("ok", each) for each in self.timings]

    quick = problem.allowance(Machine([0.03, 0.031, 0.2]))
    assert problem.allowance(Machine([0.06, 0.062, 0.063])) == pytest.approx(2 * quick, abs=0.002)


def test_a_program_can_reach_neither_the_plant_nor_what_drew_it(task, sandbox):
    code = """import gc, sys
def solve(instance, seconds):
    gc.unfreeze()
    frames, frame = [], sys._getframe()
    while frame := frame.f_back:
        frames += [dict(frame.f_locals), dict(frame.f_globals)]
    found = [each for each in gc.get_referents(*gc.get_objects(), *frames) if type(each) in (list, str)]
    return [sorted(instance), [repr(each)[:20000] for each in found]]"""
    instance = task.data["instances"][0]
    [(status, (keys, seen))] = sandbox.evaluate(
        problem.driver(), "solve", [[code, instance["given"], 1]], seconds=9
    )
    assert status == "ok"
    assert set(keys) <= {"shape", "wires", "hot"}
    assert repr(instance["given"]["wires"]) in seen
    assert not any(repr(instance["plant"]) in each or "def plant" in each for each in seen)
    assert repr(instance["plant"]) not in task.prompt


def test_instances_follow_from_the_secret_seed_and_not_from_the_public_task_file(task, sandbox):
    recipe = Recipe(seed="one", difficulty="easy", turn=NAMES.index("boards"))
    other = SEARCH.build(SEARCH.compose(recipe), recipe.model_copy(update={"seed": "two"}), 96, sandbox)
    assert other.data["rules"] == task.data["rules"]
    for one, two in zip(task.data["instances"], other.data["instances"], strict=True):
        assert one["plant"] != two["plant"]


def test_instances_are_not_drawn_by_the_generator_whose_state_can_be_worked_out():
    rng = drivers.SecretRandom("key")
    state = random.Random.getstate(rng)
    draws = [rng.randrange(6) for _ in range(6000)], [rng.random() for _ in range(2000)]
    rng.shuffle(rng.sample(rng.choices(range(9), k=9), 5))
    assert random.Random.getstate(rng) == state
    assert list(Counter(draws[0]).values()) == pytest.approx([1000] * 6, abs=100)
    assert sum(draws[1]) == pytest.approx(1000, abs=40)


def test_a_task_whose_plant_is_not_optimal_is_rejected(sandbox):
    recipe = Recipe(seed="one", difficulty="easy", turn=NAMES.index("boards"))
    source = SEARCH.compose(recipe).replace("    return total\n", "    return total + 1\n")
    with pytest.raises(Rejected, match="does not cost 0"):
        SEARCH.build(source, recipe, 96, sandbox)


def test_other_categories_refuse_the_textbook_control_before_anything_is_paid_for(tmp_path):
    with ModelServer(lambda request: "") as server, pytest.raises(UsageError, match="python tasks have no"):
        whole_run(tmp_path, server, models="acme/good,control:textbook", category="search,python", n="2")
    assert not server.requests


def test_the_estimate_allows_for_a_long_program(tmp_path):
    said = []
    with ModelServer(lambda request: "No.") as server:
        whole_run(tmp_path, server, say=said.append, models="acme/good", category="search", n="1")
    assert "13,600 out (assumed)" in "\n".join(said)


def test_a_model_teacher_is_never_asked_for_a_search_task(tmp_path):
    said, flags = [], {"teacher": "acme/good", "no_review": "1", "category": "search", "n": "1"}
    with ModelServer(lambda request: "") as server:
        card = whole_run(tmp_path, server, say=said.append, models="control:textbook", **flags)
    assert (card.teachers, card.contestants[0].score, server.requests) == (("builtin",), 0.125, [])
    assert "the built-in teacher writes all search tasks" in "\n".join(said)


@pytest.mark.heavy
@pytest.mark.parametrize("name", NAMES)
def test_the_ladder_runs_and_its_ends_come_out_in_order(name, sandbox):
    task = task_of(name, sandbox, difficulty="medium")
    solvers = ladder(name, task.data["rules"])
    graded = [verdicts(task, reply(assemble(solve=solver)), sandbox) for solver in solvers.values()]
    assert {verdict for each in graded for verdict in each} == {"pass", "suboptimal"}
    greedy, local, _, tailored = (each.count("pass") for each in graded)
    assert greedy <= local < tailored < 96
