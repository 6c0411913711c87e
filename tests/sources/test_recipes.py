from collections import Counter

import pytest

from pytest_unbenchmaxxed._sources.recipes import CONCEPTS, PLACES, VENTURES, difficulties, draw


def suite(seed, n, choice, attempts=(1,)):
    levels = enumerate(difficulties(seed, n, choice), 1)
    return [draw(seed, slot, attempt, level, 0, n) for slot, level in levels for attempt in attempts]


@pytest.mark.parametrize("choice", ["mixed", "hard"])
@pytest.mark.parametrize("n", [1, 31, 400])
def test_no_domain_and_concept_pair_repeats(choice, n):
    recipes = suite("s", n, choice, attempts=range(7))
    assert len({(each.domain, each.concept) for each in recipes}) == len(recipes)
    assert len({each.seed for each in recipes}) == len(recipes)


@pytest.mark.parametrize("choice", ["mixed", "easy"])
def test_concepts_are_spread_evenly_and_fit(choice):
    recipes = suite("s", 180, choice)
    assert len(set(Counter(each.concept for each in recipes).values())) == 1
    assert all(each.output_type in CONCEPTS[each.difficulty][each.concept] for each in recipes)


def test_the_seed_reproduces_recipes_and_its_neighbour_shares_none():
    assert suite("1", 12, "mixed") == suite("1", 12, "mixed")
    first, second = ({(each.domain, each.concept) for each in suite(seed, 12, "mixed")} for seed in "12")
    assert not first & second


@pytest.mark.parametrize("n", [2, 12, 13, 200])
def test_mixed_is_balanced(n):
    counts = Counter(difficulties("s", n, "mixed"))
    assert counts.total() == n
    assert max(counts.values()) - min(counts[level] for level in CONCEPTS) <= 1


def test_a_suite_past_the_vocabulary_still_gets_recipes():
    assert draw("s", 10**6, 50, "hard", 3, 10**6).turn == 3


def test_the_vocabulary_has_the_shape_that_drawing_relies_on():
    concepts = [concept for level in CONCEPTS.values() for concept in level]
    assert [len(level) for level in CONCEPTS.values()] == [30] * 3
    assert len(set(concepts)) == 90
    assert len(set(VENTURES)) * len(set(PLACES)) * 30 > 100_000
