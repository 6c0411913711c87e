"""Planted effects in scripted models, recovered through whole runs."""

import os
import random
import subprocess

import pytest

from tests.support import twins
from tests.support.model_server import catalog_row
from tests.support.project import TAUGHT
from tests.support.scripted import CATALOG, cast, factor_in, solution, task_file


@pytest.fixture
def plain(project):
    project.server.key = project.server.catalog = None
    return "--ubx-base-url", project.server.url


def rows(project):
    return {row["label"]: row for row in project.report["contestants"]}


@pytest.mark.heavy
def test_a_tournament_finds_a_home_advantage_only_where_it_was_planted(project, plain):
    authors = {}

    def respond(request):
        if "VERDICT" in request.prompt:
            assert authors[factor_in(request.prompt)] != request.model
            return "VERDICT: CLEAR"
        if "times the factor" not in request.prompt:
            factor = random.Random(request.prompt).randrange(2, 10**9)
            authors[factor] = request.model
            return task_file(factor)
        away = authors[factor_in(request.prompt)] != request.model
        if request.model == "acme/vain" and away:
            return (
                "```python\ndef solve(xs):\n    return 0\n```"
                if answered(request)
                else solution(request.prompt)
            )
        return solution(request.prompt)

    def answered(request):
        """As a reviewer, it is asked the contestant's prompt right after the audit."""
        earlier = [each.prompt for each in project.server.requests if each.model == request.model]
        audited = any("VERDICT" in prompt and request.prompt in prompt for prompt in earlier)
        return earlier.count(request.prompt) > audited

    project.server.respond = respond
    flags = ("--ubx-models", "acme/vain,bolt/fair,cog/fair", "--ubx-n", "36", "--ubx-tests", "5")
    assert project.run("--ubx-tournament", "--ubx-difficulty", "easy", *flags, *plain).ret == 0
    assert sorted(project.report["teachers"]) == ["acme/vain", "bolt/fair", "cog/fair"]
    home = {label: row["home_advantage"] for label, row in rows(project).items()}
    assert home["acme/vain"]["difference"] > 0.9 and home["acme/vain"]["ci"][0] > 0
    for fair in ("bolt/fair", "cog/fair"):
        assert home[fair]["ci"][0] < 0 < home[fair]["ci"][1]
    assert rows(project)["acme/vain"]["without_own_family"]["score"] == 0


@pytest.mark.parametrize(
    "teacher",
    [
        ("--ubx-teacher", "t/teacher", "--ubx-reviewer", "r/reviewer"),
        pytest.param((), marks=pytest.mark.heavy),
    ],
)
def test_a_memoriser_gets_a_high_index_and_a_solver_none(project, plain, teacher):
    parts = {"t/teacher": twins.twin_teacher, "m/memoriser": twins.memoriser, "s/solver": twins.solver}
    project.server.respond = lambda r: parts[r.model](r.prompt) if r.model in parts else "VERDICT: CLEAR"
    twins.write_dataset(project.path / "public.jsonl")
    flags = ("--ubx-tasks=public.jsonl", "--ubx-variants", "--ubx-models", "m/memoriser,s/solver")
    result = project.run(*flags, *teacher, *plain)
    assert result.ret == 0
    assert ("weaker" in result.stdout.str()) == (not teacher)
    assert project.report["twins"] == {"rewritten": 16 * bool(teacher), "renamed": 16 * (not teacher)}
    memoriser, solver = (rows(project)[label]["benchmaxxing"] for label in ("m/memoriser", "s/solver"))
    assert memoriser["index"] > 0.7 and memoriser["ci"][0] > 0.3
    assert solver["index"] == 0 and solver["ci"][0] < 0 < solver["ci"][1]


@pytest.mark.heavy
def test_calibration_then_the_most_informative_tasks_then_auto(project, plain):
    def respond(request):
        """Everyone solves the first three tasks; the others take a stronger model each."""
        strong_enough = factor_in(request.prompt) <= 4 + 2 * int(request.model[1])
        return solution(request.prompt) if strong_enough else "No idea."

    project.server.respond = respond
    assert project.run(*project.tasks(9), "--ubx-models", "m0,m1,m2,m3,m4", *plain).ret == 0
    whole = project.suite.name
    table = project.run("--ubx-suite", whole, "--ubx-calibrate")
    table.stdout.fnmatch_lines(["t01*tells nothing*", "t03*tells nothing*"])

    part = ("--ubx-suite", whole, "--ubx-informative", "4", *plain)
    refused = project.run(*part, "--ubx-models", "m1,m3", "--ubx-baseline", "m1")
    assert refused.ret == 4 and "helped to choose" in refused.errlines[0]
    project.server.requests.clear()
    assert project.run(*part, "--ubx-models", "m1,m2x").ret == 0
    assert project.calls() == {"m2x": 4}
    assert project.report["suite"] != whole and not project.report["partial"]
    assert min(slot["number"] for slot in project.report["slots"]) > 3
    gated = project.run("--ubx-suite", "latest", "--ubx-models", "m2x,m3x", "--ubx-baseline", "m2x", *plain)
    assert (gated.ret, project.report["tasks"]) == (10, 4)
    assert project.run("--ubx-suite", whole, "--ubx-models", "m2x", *plain).ret == 0
    assert project.calls() == {"m2x": 9, "m3x": 4}


@pytest.mark.heavy
def test_auto_difficulty_aims_once_there_are_verdicts(project):
    flags = (*TAUGHT[:2], "--ubx-no-review", "--ubx-tests", "5", "--ubx-models", "acme/good,bolt/half")
    auto = ("--ubx-difficulty", "auto", "--ubx-dry-run")
    project.run(*flags, *auto).stdout.fnmatch_lines(["*falls back to mixed*"])
    assert project.run(*flags, "--ubx-difficulty", "easy").ret == 0
    project.run(*flags, *auto).stdout.fnmatch_lines(["*aims at 2 contestants, going by 12 graded tasks*"])


@pytest.mark.needs("git")
def test_recent_commits_reach_the_teacher_and_no_report(project):
    def commit(day, message):
        date = {"GIT_AUTHOR_DATE": f"{day}T12:00:00Z", "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
        project.write("team/code.py", message)
        git = ["git", "-C", "team", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", message]):
            subprocess.run([*git, *command], check=True, env={"PATH": os.environ["PATH"], **date})

    commit("2025-01-01", "Price OLDWORD shipments by their weight")
    commit("2026-06-01", "Route NEWWORD parcels around closed depots")
    project.server.catalog = [*CATALOG, catalog_row("dated/good", cutoff="2026-01-31")]
    project.server.respond = cast
    result = project.run(*TAUGHT, "--ubx-inspire=team", "--ubx-models", "dated/good", "--ubx-n", "2")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*after 2026-01-31", "*goes to acme/teacher", "*t0? python easy: accepted"])
    asked = [request.prompt for request in project.server.requests if request.model == "acme/teacher"]
    assert len(asked) == 2 and all("NEWWORD" in prompt and "OLDWORD" not in prompt for prompt in asked)
    published = [result.stdout.str(), *(path.read_text() for path in project.path.glob("reports/**/*.*"))]
    assert not any("NEWWORD" in text for text in published)
