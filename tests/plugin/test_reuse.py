"""The same request is the same answer, and contestants on one suite meet the same conditions."""

import json
import re
from datetime import UTC, datetime

import pytest

from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._llm import Endpoints, RequestOptions
from pytest_unbenchmaxxed._records import Graded, Identity, Manifest, Result, Usage
from pytest_unbenchmaxxed._run.answers import answer_key
from pytest_unbenchmaxxed._run.resuming import settle
from pytest_unbenchmaxxed._store import Store, Suite
from tests.support.model_server import Say, catalog_row
from tests.support.scripted import cast


def rows(project):
    return {row["label"]: row["notes"] for row in project.report["contestants"]}


def test_a_cap_that_changes_no_request_pays_for_nothing_and_one_that_does_says_so_first(project):
    project.server.catalog = [catalog_row("acme/good"), catalog_row("small/good", max_output=8000)]
    models = ("--ubx-suite", "latest", "--ubx-models", "acme/good,small/good")
    assert project.run(*project.tasks(2), *models[2:]).ret == 0
    assert project.run(*models, "--ubx-max-tokens", "32000").ret == 0
    assert len(project.server.requests) == 4
    assert rows(project) == {"acme/good": ["output cap 32,000"], "small/good": ["output cap 8,000"]}

    result = project.run(*models, "--ubx-max-tokens", "9000")
    warning = "*2 saved answers of acme/good cannot be reused*asked for with --ubx-max-tokens 32000"
    result.stdout.fnmatch_lines([warning, "*2 model calls*"])
    assert project.calls() == {"acme/good": 4, "small/good": 2}
    assert rows(project).keys() == {"acme/good", "small/good", "acme/good (output cap 32,000)"}


def test_an_added_model_meets_the_suites_conditions_and_a_difference_shows(project):
    def sent(model):
        return [
            request.body.get("temperature") for request in project.server.requests if request.model == model
        ]

    flags = ("--ubx-trials", "2", "--ubx-temperature", "0.2")
    assert project.run(*project.tasks(1), "--ubx-models", "acme/good", *flags).ret == 0
    other = ("--ubx-trials", "1", "--ubx-temperature", "default")
    assert project.run("--ubx-suite", "latest", "--ubx-models", "cog/bad", *other).ret == 0
    result = project.run("--ubx-suite", "latest", "--ubx-models", "bolt/good")
    result.stdout.fnmatch_lines(["*as before on this suite: --ubx-trials 2 --ubx-temperature 0.2"])
    assert (sent("cog/bad"), sent("bolt/good")) == ([None], [0.2, 0.2])
    assert rows(project) == {
        "acme/good": ["temperature 0.2", "2 trials"],
        "bolt/good": ["temperature 0.2", "2 trials"],
        "cog/bad": ["default temperature", "1 trial"],
    }


def earlier(label, trials=1, conditions=None, pin=None, endpoint=None, **sent):
    who = Identity(
        id=json.dumps([label, pin, sent]).encode().hex(),
        label=label,
        model=label,
        endpoint=endpoint or ("openrouter" if pin else None),
        harness="control" if label.startswith("control:") else "api",
        harness_version="1",
        notes=(f"provider pinned to {pin}",) if pin else (),
    )
    answer = Graded(slot=1, trial=1, verdicts=("pass",), usage=Usage(**sent))
    return Result(
        contestant=who,
        trials=trials,
        answers=(answer,),
        partial=False,
        sandbox="native",
        finished=datetime.now(UTC),
        conditions=conditions,
    )


WARM = {"temperature": "0.7", "standing_temperature": "0"}


@pytest.mark.parametrize(
    ("results", "last", "models", "environment", "expected"),
    [
        # As the first release saved them.
        ([earlier("a", 3, temperature=0.2, max_tokens=500)], {}, "b", {}, (3, 0.2, 500)),
        ([earlier("a", temperature=0.2), earlier("b")], {}, "b", {}, (None, None, None)),
        ([earlier("a", temperature=0.2), earlier("a"), earlier("b")], {}, "a,b", {}, (None, None, None)),
        ([earlier("a", 3), earlier("b")], {}, "a,b", {}, (None, None, None)),
        ([earlier("control:mutant", 2), earlier("a", 3)], {}, "b", {}, (3, None, None)),
        ([earlier("a", 2)], {"models": '["b"]', "temperature": "1"}, "b", {}, (None, 1, None)),
        ([], {"models": "a", "temperature": "1", "budget": "5"}, "b", {}, (None, 1, None)),
        ([earlier("a", temperature=0.2), earlier("b")], {}, "openrouter:b", {}, (None, None, None)),
        # An interrupted command, typed again.
        ([earlier("a", temperature=0.2)], {"models": "a,b"}, "a,b", {}, (None, None, None)),
        ([earlier("a", conditions=WARM)], {}, "b", {"UBX_TEMPERATURE": "0"}, (None, 0.7, None)),
        ([earlier("a", conditions=WARM)], {}, "b", {"UBX_TEMPERATURE": "1"}, (None, 1, None)),
    ],
)
def test_which_conditions_carry_over(tmp_path, results, last, models, environment, expected):
    saved_suite(tmp_path, "s", results, last)
    settings = settled(tmp_path, environment, models=models)
    assert (settings.trials, settings.temperature, settings.max_tokens) == expected
    assert settings.budget is None


def saved_suite(folder, name, results, last):
    store = Store(folder / ".private")
    store.create()
    suite = store.suite(name)
    suite.save_manifest(Manifest(id=name, created=datetime(2026, 1, 1, tzinfo=UTC), seed="s", slots=()))
    suite.save_command(last)
    for result in results:
        suite.save_result(result)


def settled(folder, environment=None, **flags):
    return settle(Sources({"suite": "s", **flags}, environment or {}, {}, (), folder))


def test_a_typed_condition_is_not_mixed_with_another_runs(tmp_path):
    saved_suite(tmp_path, "s", [earlier("a", max_tokens=900), earlier("a", temperature=0.5)], {})
    assert settled(tmp_path, models="a,b", temperature="0.5").max_tokens is None


def test_a_subset_finds_the_conditions_under_which_a_model_answered_the_whole(tmp_path):
    saved_suite(tmp_path, "whole", [earlier("a")], {})
    saved_suite(tmp_path, "s", [earlier("b", temperature=0.5)], {})
    assert [settled(tmp_path, models=name).temperature for name in "ac"] == [None, 0.5]


OPEN = {"endpoint": "openrouter"}


@pytest.mark.parametrize(
    ("results", "last", "flags", "environment", "pin"),
    [
        ([earlier("a", pin="x, y")], {}, {"models": "b"}, {}, ("x", "y")),
        ([earlier("a", **OPEN), earlier("b", pin="x")], {}, {"models": "c"}, {}, ("x",)),
        ([earlier("a", **OPEN), earlier("b", pin="x")], {"provider": "x"}, {"models": "a"}, {}, ()),
        ([earlier("a", pin="x"), earlier("b", **OPEN)], {}, {"models": "a"}, {}, ("x",)),
        ([earlier("a", pin="x"), earlier("a", **OPEN)], {}, {"models": "a"}, {}, ()),
        ([earlier("a", pin="x"), earlier("lab:b")], {"models": "lab:b"}, {"models": "lab:b,a"}, {}, ("x",)),
        # Only a teacher has seen the tasks so far.
        ([], {"provider": "x", "allow_data_collection": "true"}, {"models": "a"}, {}, ("x",)),
        ([earlier("a", pin="x")], {}, {"models": "b", "provider": "default"}, {}, ()),
        ([earlier("a", pin="x")], {}, {"models": "b", "provider": "y"}, {}, ("y",)),
        ([earlier("a", pin="x")], {}, {"models": "b"}, {"UBX_PROVIDER": "y"}, ("y",)),
    ],
)
def test_a_provider_pin_carries_over_and_data_collection_does_not(
    tmp_path, results, last, flags, environment, pin
):
    saved_suite(tmp_path, "s", results, last)
    settings = settled(tmp_path, environment, **flags)
    assert (settings.provider, settings.allow_data_collection) == (pin, False)


def test_two_saved_runs_of_one_request_complete_each_other(project, monkeypatch):
    """The first release kept an explicit 32,000 apart from the default."""
    assert project.run(*project.tasks(2), "--ubx-models", "acme/good", "-n0").ret == 0
    suite = Suite(project.suite)
    (result,) = suite.results()
    model = Endpoints({"OPENROUTER_BASE_URL": project.server.url}, None, ()).model("acme/good")
    default, explicit = Setup("acme/good", model, RequestOptions()).ids()
    suite.rekey(*(answer_key(each, 2, suite.task(2).task, 1) for each in (default, explicit)))
    who = result.contestant.model_copy(update={"id": explicit})
    suite.save_result(result.model_copy(update={"contestant": who}))

    monkeypatch.delenv("OPENROUTER_API_KEY")
    again = project.run("--ubx-suite", "latest", "--ubx-max-tokens", "32000", "-n0")
    assert (again.ret, len(project.server.requests), len(suite.results())) == (0, 2, 2)


def test_the_estimate_goes_by_effort_and_history_and_is_held_against_the_budget(project):
    def costs(result):
        return dict(re.findall(r"^ubx:   (\S+): 2 answers, \$([\d.]+)", result.stdout.str(), re.MULTILINE))

    project.server.catalog = [catalog_row("acme/good", efforts=["none", "high"])]
    project.server.respond = lambda request: Say(cast(request), input_tokens=1000, output_tokens=20_000)
    command = (*project.tasks(2), "--ubx-models", "acme/good@none,acme/good@high")
    first = project.run(*command, "-k", "high")
    first.stdout.fnmatch_lines(["*@high: 2 answers, $0.0350, at 1,500 tokens in and 8,000 out (assumed)"])
    result = project.run(*command, "--ubx-budget", "0.07", "--ubx-concurrency", "1")
    assert costs(result) == {"acme/good@none": "0.0054", "acme/good@high": "0.0820"}
    result.stdout.fnmatch_lines(["*mean of 2 earlier answers)", "*$0.0874 is above the budget of $0.07*"])
    assert (result.ret, len(project.server.requests)) == (11, 3)
