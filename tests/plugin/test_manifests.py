from collections import Counter

from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._llm import Endpoints
from pytest_unbenchmaxxed._sources.outline import Panel, fresh_manifest


def manifest(folder, **flags):
    settings = resolve(Sources(flags, {}, {}, (), folder))
    return fresh_manifest(settings, Panel(settings, Endpoints({}, None, ())))


def test_defaults_are_twelve_balanced_built_in_tasks_from_a_new_seed(tmp_path):
    first, second = manifest(tmp_path), manifest(tmp_path)
    assert Counter(slot.difficulty for slot in first.slots) == {"easy": 4, "medium": 4, "hard": 4}
    assert {(slot.teacher, slot.reviewer, slot.tests) for slot in first.slots} == {("builtin", None, 30)}
    assert first.seed != second.seed and len(first.seed) == 32


def test_the_id_does_not_come_from_the_seed(tmp_path):
    first, second = manifest(tmp_path, seed="s"), manifest(tmp_path, seed="s")
    assert first.slots == second.slots and first.id != second.id


def test_teachers_share_every_level_and_are_reviewed_by_another_maker(tmp_path):
    drawn = manifest(tmp_path, n="18", teacher="acme/a,bolt/b,builtin", reviewer="acme/r,bolt/r")
    assert set(Counter((slot.teacher, slot.difficulty) for slot in drawn.slots).values()) == {2}
    pairs = {(slot.teacher, slot.reviewer) for slot in drawn.slots}
    assert pairs == {("acme/a", "bolt/r"), ("bolt/b", "acme/r"), ("builtin", None)}


def test_all_mixes_the_groups_six_ten_four_and_a_list_mixes_evenly(tmp_path):
    slots = manifest(tmp_path, n="20", category="all").slots
    assert Counter(slot.group for slot in slots) == {"agentic": 6, "coding": 10, "reasoning": 4}
    assert len({slot.category for slot in slots}) == 6
    slots = manifest(tmp_path, category="python,worlds").slots
    assert set(Counter((slot.category, slot.difficulty) for slot in slots).values()) == {2}
