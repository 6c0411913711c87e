"""Ties each rule's sentence, code and worked example together, in every family."""

import contextlib
import importlib
import inspect
import pkgutil
import re
import string

import pytest

from pytest_unbenchmaxxed import Recipe, _families
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.kit import Pool, Rule
from pytest_unbenchmaxxed._families.scripts import Script
from pytest_unbenchmaxxed._records import DIFFICULTIES
from tests.support.sandboxes import needs_node

MODULES = {
    each.name.removeprefix("pytest_unbenchmaxxed._families."): importlib.import_module(each.name)
    for each in pkgutil.walk_packages(_families.__path__, "pytest_unbenchmaxxed._families.")
}


def found(kind):
    return {
        f"{module}.{name}": value
        for module in MODULES
        for name, value in vars(MODULES[module]).items()
        if isinstance(value, kind)
    }


POOLS, SCRIPTS = found(Pool), found(Script)
each_pool = pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
each_script = pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)


def as_stored(code):
    exec(assemble(stored=code), scope := {})
    return scope["stored"]


def holds(example, code):
    with contextlib.suppress(Exception):
        return example(code)


@each_pool
def test_each_example_holds_for_its_own_rule_and_not_for_all_others(pool):
    rules = pool()
    for rule in rules:
        assert rule.example(as_stored(rule.code)) is True, rule.sentence
        others = [other for other in rules if other is not rule]
        assert not (others and all(holds(rule.example, other.code) for other in others)), rule.sentence


@each_pool
def test_a_number_changes_a_sentence_exactly_when_it_changes_the_code(pool):
    for name, parameter in inspect.signature(pool.rules).parameters.items():
        if type(parameter.default) is int:
            # One step may be lost in rounding, so the next is tried too.
            for rule, *varied in zip(pool(), *(pool(**{name: parameter.default + n}) for n in (1, 2))):  # noqa: B905
                reworded = any(each.sentence != rule.sentence for each in varied)
                recoded = any(assemble(stored=each.code) != assemble(stored=rule.code) for each in varied)
                assert reworded == recoded, (name, rule.sentence)


def test_every_rule_that_is_drawn_comes_from_a_pool(monkeypatch):
    tested = {rule.example.__code__ for pool in POOLS.values() for rule in pool()}
    drawn, make = set(), Rule.__init__

    def noted(rule, *parts, **named):
        make(rule, *parts, **named)
        drawn.add(rule.example.__code__)

    monkeypatch.setattr(Rule, "__init__", noted)
    for category in ("python", "worlds", "tools"):
        for turn in range(len(_families.FAMILIES[category])):
            for difficulty in DIFFICULTIES:
                _families.compose(category, Recipe(seed="one", difficulty=difficulty, turn=turn))
    assert drawn
    assert drawn <= tested


@each_script
def test_a_javascript_rule_has_an_example_and_words_each_of_its_values(script):
    rules = [each for each in script.declarations.values() if each["sentence"]]
    assert rules
    for rule in rules:
        below = script.text.partition(rule["code"].splitlines()[0])[2].partition("\n\n/**")[0]
        assert re.search(rf"^example\(.*\b{rule['name']}\b", below, re.M | re.S), rule["name"]
        holes = [hole for _, hole, _, _ in string.Formatter().parse(rule["sentence"]) if hole]
        for value in re.findall(r"\w+", rule["takes"] or ""):
            assert any(hole.startswith(value) for hole in holes), (rule["name"], value)


@needs_node
@each_script
def test_javascript_examples_hold(sandbox, script):
    code = (
        f"const ubxExamples = [], example = (each) => ubxExamples.push(each);\n{script.text}\n"
        "function ubxTry() { return ubxExamples.map((each) => each() === true || String(each)); }"
    )
    outcome = sandbox.evaluate(code, "ubxTry", [[]], seconds=10, language="javascript")
    assert outcome == [("ok", [True] * script.text.count("\nexample("))]
