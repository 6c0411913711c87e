import heapq
import importlib
import math
import re
from collections import Counter
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_unbenchmaxxed import _families
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.kit import Draft, Rule, numbered
from pytest_unbenchmaxxed._families.scripts import Script
from pytest_unbenchmaxxed._records import DIFFICULTIES
from tests.families import test_families, test_rules

TABLE = {"a": [1, (2,)], "b": {3, 4}, "c": -math.inf}


class Hooks(NamedTuple):
    first: object
    second: object = None


class Base:
    scale: int = 2

    def value(self):
        return self.scale


@cache
def double(x: int) -> int:
    """Twice."""
    return 2 * x


def unused():
    return "never drawn"


def programs():
    k, negative, off, names, nothing = 3, -2, False, ["x"], []
    hooks = Hooks(lambda x: x + k, unused)
    listed = [Hooks(double), Hooks(abs)]

    def branches(x):
        if off:
            return unused()
        if off and x:
            return unused()
        for each in nothing:
            unused(each)
        return (unused() if off else x), (off and unused()), (k and x), hooks.first(x)

    def shadows(x):
        total: int = sum(k for k in range(k))
        return total, [x for names in names], (lambda k: k + x)(1), k

    def local_named_as_a_helper(x):
        double = x + 1
        return [each.first(double) for each in listed], twice(double)

    def fresh_list(x):
        mine = names + names
        mine.append(x)
        return mine

    def recursive(x):
        return recursive(x - 1) + k if x else 0

    class Drawn(Base):
        def value(self):
            return super().value() * k

    twice = double
    return [
        branches,
        shadows,
        local_named_as_a_helper,
        fresh_list,
        recursive,
        lambda x: (negative**x, x - negative, f"{names[0]}{k}", TABLE),
        lambda x: (Counter("aab")["a"], heapq.nsmallest(1, [x, k]), math.gcd(x, k)),
        lambda x: Drawn().value() + x,
    ]


@pytest.mark.parametrize("function", programs())
def test_an_assembled_function_does_what_the_function_does(function):
    source = assemble(solve=function)
    exec(source, scope := {})
    assert [scope["solve"](x) for x in (2, 4, 2)] == [function(x) for x in (2, 4, 2)]
    assert not re.search("never drawn|Twice|: int|pytest|tests", source)


def test_drawn_numbers_are_written_in_place():
    k = 3
    assert assemble(solve=lambda x: min(k + 2, x)) == "def solve(x):\n    return min(5, x)\n"


def test_a_library_name_is_imported_from_its_public_module():
    source = assemble(solve=lambda: (Future(), Path()))
    assert {"from concurrent.futures import Future", "from pathlib import Path"} <= set(source.splitlines())


def test_what_cannot_run_alone_is_refused_with_the_cause():
    rules, pattern, k = [Rule("", abs, bool)], re.compile("a"), 3
    twins = [lambda: 1, lambda: 2]
    for function, cause in [
        (lambda: pytest.approx(1), "the sandbox has no module pytest"),
        (lambda: [rule.code for rule in rules], "holds a whole rule"),
        (lambda: pattern.match("a"), "holds a Pattern"),
        (lambda x=k: x, "`k` is out of reach"),
        (twins[0], "give each lambda a line"),
    ]:
        with pytest.raises((TypeError, NameError, ValueError), match=cause):
            assemble(solve=function)


def test_a_script_gives_only_what_is_reached(tmp_path):
    (tmp_path / "tolls.js").write_text(
        "function half(x) {\n  // Not spare.\n\n  return x / 2;\n}\n\nconst spare = 1;\n\n"
        "/**\n * Add {fee}\n * {unit}.\n */\nconst add = ({ fee }) => (x) => half(...x) + fee + x.spare;\n"
        "example(() => spare);\n\nconst run = ({ rules }) => (x) => rules[0](x);\n"
    )
    script = Script(str(tmp_path / "tolls.py"))
    rule = script.piece("add", fee=3, unit="coins")
    run = script.piece("run", rules=[rule])
    code = script.task("", "", run, run, run).sections["Reference"]
    assert rule.sentence == "Add 3 coins."
    assert re.findall(r"^(?:const|function) (\w+)", code, re.M) == ["half", "add", "run", "solve"]
    assert 'const solve = run({"rules": [add({"fee": 3})]});' in code


def test_an_absent_rule_takes_no_number():
    assert numbered(["a", "", "b"]) == "1. a\n2. b"


def test_repr_shows_nothing_of_the_task():
    assert "secret" not in repr([Draft("secret", {"Spec": "secret"}), Rule("secret", "secret", "secret")])


def test_the_family_in_the_manual_passes_the_tests_of_a_family(sandbox, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    (tmp_path / "tolls.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    package = importlib.import_module("pytest_unbenchmaxxed._families.python")
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    monkeypatch.setitem(_families.FAMILIES, "python", ("tolls",))
    monkeypatch.setattr(test_families, "NAMES", ("tolls",))
    for difficulty in DIFFICULTIES:
        test_families.test_other_seeds_give_other_specs_and_valid_code("tolls", difficulty)
        test_families.test_task_passes_validation("tolls", difficulty, sandbox)
    test_families.test_naive_solution_equals_the_reference_on_small_cases("tolls", "one")
    test_families.test_naive_solution_times_out_on_the_large_case_only("tolls", sandbox)
    pool = importlib.import_module(f"{package.__name__}.tolls").surcharges
    test_rules.test_each_example_holds_for_its_own_rule_and_not_for_all_others(pool)
    test_rules.test_a_number_changes_a_sentence_exactly_when_it_changes_the_code(pool)
