from collections import Counter

import pytest

from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._llm import Endpoints
from pytest_unbenchmaxxed._sources.mixing import deal, mix_of, planned_order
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
    assert len({slot.category for slot in slots}) == 7
    slots = manifest(tmp_path, category="python,worlds").slots
    assert set(Counter((slot.category, slot.difficulty) for slot in slots).values()) == {2}


MIXES = [
    {},
    {"category": "all"},
    {"category": "python,worlds", "teacher": "acme/a,builtin", "reviewer": "b/r,c/r"},
]


@pytest.mark.parametrize("flags", MIXES)
@pytest.mark.parametrize("seed", "a")
def test_the_first_slots_are_the_same_at_any_size_and_balanced(tmp_path, seed, flags):
    large = manifest(tmp_path, seed=seed, n="120", **flags)
    shares = large.mix.shares
    for size in (1, 2, 7, 20, 61, 120):
        small = manifest(tmp_path, seed=seed, n=str(size), **flags)
        assert small.slots == large.slots[:size]
        assert deal(small.mix, seed, 120, small.slots) == large.slots
        for name, share in shares.items():
            own = Counter(slot.difficulty for slot in small.slots if slot.category == name)
            assert abs(own.total() - size * share / sum(shares.values())) < 1.01
            assert max(own.values(), default=0) - own.total() / 3 < 2


def test_a_suite_that_saved_no_mix_grows_like_its_slots(tmp_path):
    old = manifest(tmp_path, **MIXES[2], difficulty="hard", tests="7").model_copy(update={"mix": None})
    grown = deal(mix_of(old), old.seed, 24, old.slots)
    kinds = [
        Counter(slot.model_dump_json(exclude={"number"}) for slot in each) for each in (old.slots, grown)
    ]
    assert grown[:12] == old.slots and kinds[0].keys() == kinds[1].keys()


def test_imported_tasks_are_shuffled_by_the_seed_with_each_twin_behind_its_original(tmp_path):
    def imported(seed, originals, order=()):
        fresh = manifest(tmp_path, seed=seed, n=str(2 * originals))
        slots = [
            slot.model_copy(update={"teacher": "files"} if slot.number % 2 else {"twin_of": slot.number - 1})
            for slot in fresh.slots
        ]
        return planned_order(fresh.model_copy(update={"slots": slots, "order": order}))

    order = imported("a", 10)
    assert order == imported("a", 10) != imported("b", 10) and sorted(order) != list(order)
    assert [number + 1 for number in order[::2]] == list(order[1::2])
    assert imported("a", 15, order)[:20] == order
