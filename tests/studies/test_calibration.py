from collections import Counter
from datetime import timedelta
from functools import partial

import pytest
from rich.cells import cell_len

from pytest_unbenchmaxxed import Task, UsageError
from pytest_unbenchmaxxed._families import FAMILIES, family_for
from pytest_unbenchmaxxed._records import Attempt, Subset
from pytest_unbenchmaxxed._sources.recipes import difficulties, draw
from pytest_unbenchmaxxed._store import Store, StoredTask
from pytest_unbenchmaxxed._studies.calibration.aiming import aimed, aims
from pytest_unbenchmaxxed._studies.calibration.history import read_history
from pytest_unbenchmaxxed._studies.calibration.study import INVERTED, UNRELATED, calibrate
from tests.support.scorecards import AWKWARD_LABELS, NOW, PRIVATE, identity, manifest, result, with_verdicts

NAMES = list(FAMILIES["python"])
CONTROL = identity("control:reference", family=None, harness="control")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    store = Store(tmp_path / "private")
    store.create()
    return store


def save(store, *results, name="whole", copies=None, **fields):
    """Levels and families go in turn. A subset `copies` those tasks of the suite `whole`."""
    tasks = max(answer.slot for each in results for answer in each.answers)
    shape = manifest(tasks, **fields).model_copy(update={"id": name})
    if copies:
        subset = Subset(suite="whole", made=NOW, chosen_by=("chooser",))
        shape = shape.model_copy(update={"subset": subset, "created": NOW + timedelta(days=1)})
    suite = store.suite(name)
    suite.folder.mkdir()
    suite.save_manifest(shape)
    for slot in shape.slots:
        text = f"whole {copies[slot.number - 1]}" if copies else f"{name} {slot.number}"
        suite.save_task(
            slot.number, StoredTask(version=1, task=Task(prompt=PRIVATE + text, tests=10, data={}))
        )
        recipe = draw(PRIVATE, slot.number, 0, slot.difficulty, 800 + slot.number - 1, tasks)
        features = {"family": NAMES[recipe.turn % len(NAMES)]}
        suite.save_attempt(
            Attempt(slot=slot.number, number=0, recipe=recipe, source=PRIVATE, features=features)
        )
    for each in results:
        suite.save_result(each)
    return suite


def ladder(contestants, *extra):
    """Contestant k solves the first k rungs, three times over; then come the `extra` tasks."""
    return [
        result(
            f"m{k}", [10 * (k > rung) for rung in range(contestants - 1)] * 3 + [task(k) for task in extra]
        )
        for k in range(contestants)
    ]


def by_level(who, easy, medium, hard, tasks=48):
    """Each is a share of that level's tasks solved."""
    rates = (easy, medium, hard)
    return result(who, [10 * (task // 3 % 4 < 4 * rates[task % 3]) for task in range(tasks)])


def aim_for(store, *contestants, tasks=60, builtin=True, seed="s"):
    people = [identity(who) if isinstance(who, str) else who for who in contestants]
    return aims(read_history(store), people, [("python", builtin)] * tasks, seed)


def test_planted_tasks_are_flagged_and_chosen_last(store):
    planted = (
        lambda k: 10,
        lambda k: k % 3,
        lambda k: 7,
        lambda k: 10 * (k < 6),
    )
    found = calibrate(store, save(store, *ladder(13, *planted)))
    assert {number: task.flag for number, task in found.tasks.items() if task.flag} == {
        37: "tells nothing: all solve it",
        38: "tells nothing: all fail it",
        39: "tells nothing: all score alike",
        40: INVERTED,
    }
    assert found.most_informative(36) == list(range(1, 37))
    assert {(number - 1) % 12 for number in found.most_informative(6)} <= set(range(3, 9))
    abilities = [found.abilities[f"m{k}"].value for k in range(13)]
    difficulties = [found.tasks[number].difficulty.value for number in range(1, 13)]
    assert (abilities, difficulties) == (sorted(abilities), sorted(difficulties))
    text = " ".join(found.lines())
    assert "do worse on 1 task" in text
    assert "these contestants: 3 tasks" in text
    assert "Too few" not in text


def test_a_large_field_exposes_a_task_that_goes_by_chance(store):
    found = calibrate(store, save(store, *ladder(31, lambda k: 10 * (k % 2))))
    assert {number: task.flag for number, task in found.tasks.items() if task.flag} == {91: UNRELATED}


def test_a_small_field_is_called_that_and_accuses_no_task(store):
    found = calibrate(store, save(store, *ladder(4, lambda k: 10 * (k < 2))))
    text = " ".join(found.lines())
    assert "Too few contestants" in text
    assert "No task is flagged" in text


def test_lines_fit_80_columns_and_hold_no_task_content(store):
    rows = [result(identity(label, id=str(i)), [i, 7, 10]) for i, label in enumerate(AWKWARD_LABELS)]
    lines = list(calibrate(store, save(store, *rows)).lines())
    assert all(line.isprintable() and cell_len(line) <= 80 for line in lines)
    assert not any(word in "".join(lines) for word in (PRIVATE, *NAMES))


def test_controls_partial_rows_and_faults_change_nothing(store):
    clean = calibrate(store, suite := save(store, *ladder(4)))
    suite.save_result(result(CONTROL, [10] * 9))
    suite.save_result(result("partial", [0] * 9, partial=True))
    suite.save_result(result("down", [with_verdicts(1, ("wrong", "fault"))]))
    again = calibrate(store, suite)
    assert list(again.lines()) == list(clean.lines())
    assert again.contestant_ids == ("m0", "m1", "m2", "m3")


def test_a_task_that_only_met_faults_has_no_numbers(store):
    fault = with_verdicts(2, ("fault",) * 10)
    found = calibrate(store, save(store, result("a", [10, fault]), result("b", [0, fault])))
    assert "t02 medium no verdicts" in [" ".join(line.split()) for line in found.lines()]
    assert found.most_informative(1) == [1]
    with pytest.raises(UsageError, match="takes 1 to 1"):
        found.most_informative(2)


def test_too_little_to_go_on_names_the_fix(store):
    with pytest.raises(UsageError, match=r"no verdicts.*--ubx-models"):
        calibrate(store, save(store, result(CONTROL, [10, 10])))
    alone = calibrate(store, save(store, result("a", [10, 0]), name="other"))
    assert not any(task.flag for task in alone.tasks.values())
    with pytest.raises(UsageError, match="grade another"):
        alone.most_informative(1)


def test_partial_credit_counts_and_trials_are_worth_less_than_tasks(store):
    rows = [result(name, [passed] * 6) for name, passed in (("none", 0), ("most", 8), ("all", 10))]
    once, often = result("once", [10, 0] * 3), result("often", [[10] * 9, [0] * 9] * 3)
    found = calibrate(store, save(store, *rows, once, often)).abilities
    assert found["none"].value < found["most"].value < found["all"].value
    assert found["once"].error / 2 < found["often"].error < found["once"].error


def test_a_subsets_copies_count_once_and_its_newcomers_count(store):
    rows = ladder(4)
    whole = save(store, *rows)
    before = list(calibrate(store, whole).lines())
    subset = save(store, result("m1", [10, 0]), result("m2", [10, 10]), name="cut", copies=[4, 8])
    assert list(calibrate(store, whole).lines()) == before
    assert calibrate(store, subset).tasks[2] == calibrate(store, whole).tasks[8]
    subset.save_result(result("newcomer", [10, 0]))
    assert "newcomer" in calibrate(store, whole).contestant_ids
    assert {"chooser", "m0", "newcomer"} <= set(calibrate(store, subset).contestant_ids)


def test_other_suites_sharpen_abilities(store):
    suite = save(store, *ladder(3))
    before = calibrate(store, suite).abilities["m1"].error
    save(store, *ladder(5), name="other")
    after = calibrate(store, suite)
    assert after.abilities["m1"].error < before
    assert after.contestant_ids == ("m0", "m1", "m2")


def test_auto_is_mixed_without_a_history_that_applies(store):
    def falls_back(*contestants, **shape):
        chosen, grounds = aim_for(store, *contestants, **shape)
        return chosen == [(level, {}) for level in difficulties("s", 60, "mixed")] and "to mixed" in grounds

    assert falls_back("a")
    save(store, by_level("a", 1, 1, 0.5, tasks=11), name="short")
    assert falls_back("a")
    save(store, by_level("a", 1, 1, 0.5))
    assert falls_back("stranger") and falls_back(CONTROL) and falls_back("a", builtin=False)
    assert not falls_back("a") and not falls_back() and not falls_back(identity("a", id="new version"))
    assert "no verdicts are saved for stranger" in aim_for(store, "a", "stranger")[1]


def test_auto_aims_at_the_level_of_those_named_and_keeps_variety(store):
    strong = by_level("best", 1, 1, 0.75), by_level("good", 1, 1, 0.25)
    save(store, *strong, by_level("poor", 0.75, 0, 0), by_level("worst", 0.25, 0, 0))
    for contestants, wanted in ((("best", "good"), "hard"), (("poor", "worst"), "easy")):
        chosen, grounds = aim_for(store, *contestants)
        levels = Counter(level for level, _ in chosen)
        assert (levels[wanted], len(levels)) == (52, 3)
        families = Counter(aim.get("family") for _, aim in chosen)
        assert (families.pop(None), len(families)) == (12, (len(NAMES) + 1) // 2)
        assert max(families.values()) - min(families.values()) <= 1
        assert grounds == "Difficulty auto aims at 2 contestants, going by 48 graded tasks."
    assert aim_for(store, "best") == aim_for(store, "best") != aim_for(store, "best", seed="other")


@pytest.mark.parametrize("gained", [(), ("new",)])
def test_auto_prefers_families_that_separate_and_gets_them(store, monkeypatch, gained):
    telling, tasks = set(NAMES[::2]), 6 * len(NAMES)
    passed = [0 if NAMES[(800 + task) % len(NAMES)] in telling else 10 for task in range(tasks)]
    save(store, result("a", [10] * tasks), result("b", passed))
    monkeypatch.setitem(FAMILIES, "python", (*NAMES, *gained))
    for number, (level, aim) in enumerate(aim_for(store, "a", "b")[0], 1):
        recipe = aimed(partial(draw, "s", number, difficulty=level, turn=0, slots=60), aim, 0)
        assert not aim or family_for("python", recipe) == aim["family"] in telling


def test_a_saved_aim_goes_by_its_familys_name_and_else_by_its_turn():
    drawn = partial(draw, "s", 1, difficulty="easy", turn=0, slots=1)
    for category, names in FAMILIES.items():
        for name in names:
            assert family_for(category, aimed(drawn, {"family": name, "turn": "805"}, 0)) == name
    assert aimed(drawn, {"family": "of another package", "turn": "805"}, 0).turn == 805


def test_aimed_concepts_are_met_and_no_domain_meets_one_twice(store):
    save(store, by_level("a", 1, 1, 0.75), by_level("b", 1, 1, 0.25), teacher="model")
    chosen, _ = aim_for(store, "a", "b", tasks=100, builtin=False)
    assert len({aim["concept"] for _, aim in chosen if aim}) == 20
    recipes = []
    for number, (level, aim) in enumerate(chosen, 1):
        drawn = partial(draw, "s", number, difficulty=level, turn=0, slots=100)
        tries = [aimed(drawn, aim, index) for index in range(3)]
        assert [each.concept for each in tries[:2]] == [aim["concept"]] * 2 if aim else tries[0] == drawn(0)
        recipes += tries
    assert len({(each.domain, each.concept) for each in recipes}) == len({r.seed for r in recipes}) == 300


def test_a_category_without_history_stays_mixed_beside_one_with(store):
    save(store, by_level("a", 1, 1, 0.5))
    chosen, grounds = aims(
        read_history(store), [identity("a")], [("python", True), ("worlds", True)] * 10, "s"
    )
    assert [any(aim for _, aim in chosen[start::2]) for start in (0, 1)] == [True, False]
    assert "mixed for 10 tasks" in grounds
