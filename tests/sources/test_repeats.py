import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_unbenchmaxxed import Rejected, Task
from pytest_unbenchmaxxed._sources.teaching import Repeats


def words(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices("abcdefgh", k=3)) for _ in range(200)]


def task(*parts):
    return Task(prompt="the same rules for all", tests=1, data={}, spec=" ".join(parts))


def admitted(repeats, task, builtin=False):
    try:
        repeats.admit(task, builtin=builtin)
    except Rejected:
        return False
    return True


@pytest.mark.parametrize("builtin", [False, True])
def test_a_reworded_spec_is_a_repeat_unless_it_is_built_in(builtin):
    repeats = Repeats()
    repeats.add(task(*words(0)))
    reworded = ["other" if number % 25 == 0 else word.upper() for number, word in enumerate(words(0))]
    assert admitted(repeats, task(*reworded), builtin) == builtin
    assert not admitted(repeats, task("\n".join(words(0))), builtin)


def test_new_constants_do_not_make_a_new_task():
    repeats = Repeats()
    assert [admitted(repeats, task(f"Add {n} to {n + 1} loads")) for n in (1, 50)] == [True, False]


def test_specs_that_share_a_paragraph_are_all_admitted():
    repeats = Repeats()
    assert all(admitted(repeats, task(*words("shared")[:80], *words(n))) for n in range(100))


def test_of_simultaneous_twins_one_is_admitted():
    repeats = Repeats()
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: admitted(repeats, task(*words(0))), range(32))) == 1
