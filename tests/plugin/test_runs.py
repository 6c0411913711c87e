"""The main jobs, from the command line to the reports."""

import json
from collections import Counter

import pytest
from junitparser import Failure

from tests.support.model_server import Say
from tests.support.project import TAUGHT, properties
from tests.support.scripted import cast, task_file, teach

CONTROLS = "control:reference,control:examples,control:mutant"


def test_serial_and_distributed_runs_agree_and_pay_for_each_call_once(project):
    command = (*TAUGHT, "--ubx-models", "acme/good@high,bolt/half", "--ubx-n", "3", "--ubx-tests", "8")
    verdicts = []
    for workers in ("0", "2"):
        project.server.requests.clear()
        result = project.run(*command, "--ubx-seed", "s", "-n", workers, "-v", "--junitxml=junit.xml")
        assert result.ret == 0
        assert project.calls() == {"acme/teacher": 3, "zen/reviewer": 6, "acme/good": 3, "bolt/half": 3}
        assert len({json.dumps(request.body) for request in project.server.requests}) == 15
        assert all(r.body["provider"]["data_collection"] == "deny" for r in project.server.requests)
        verdicts.append(project.verdicts())
    assert "[gw0]" in result.stdout.str() and "[gw1]" in result.stdout.str()
    assert verdicts[0] == verdicts[1]
    assert len(verdicts[0]) == 48
    assert verdicts[0]["test_hidden[acme/good+high-t03-r1-h07]"] == "pass"

    report = project.report
    good, half = report["contestants"]
    assert (good["label"], good["score"], good["effort"]) == ("acme/good@high", 1, "high")
    assert half["verdicts"]["wrong"] == Counter(verdicts[0].values())["wrong"] > 0
    assert (report["teachers"], report["reviewer"]) == (["acme/teacher"], "zen/reviewer")
    assert report["cost_usd"] == pytest.approx(project.server.billed / 2)
    assert (report["complete"], report["partial"], report["endpoints_seen"]) == (True, False, 1)

    miss = next(case for case in project.cases() if not case.is_passed)
    assert isinstance(miss.result[0], Failure)
    task = properties(miss)["task"]
    assert miss.classname == f"ubx.bolt/half.{task}"
    expected = {"contestant": "bolt/half", "category": "python", "difficulty": "easy", "verdict": "wrong"}
    assert properties(miss) == {**expected, "task": task}


def test_controls_on_the_built_in_teacher_need_no_key(project, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    result = project.run("--ubx-models", CONTROLS, "--ubx-n", "3", "--ubx-seed", "controls")
    assert result.ret == 0
    scores = project.scores
    assert scores["control:examples"] < 0.35 < scores["control:mutant"] < scores["control:reference"] == 1
    assert sorted(slot["difficulty"] for slot in project.report["slots"]) == ["easy", "hard", "medium"]
    assert len(result.outlines) < 70
    assert not project.server.requests and not project.server.catalog_requests
    assert (
        project.run("--ubx-suite", "latest", "-m", "hard", "--collect-only", "-q")
        .outlines[-1]
        .startswith("90/270")
    )


def test_generate_then_grade_then_regrade_without_key_or_server(project, monkeypatch):
    assert project.run("--ubx-generate", *TAUGHT, "--ubx-n", "2", "--ubx-tests", "6").ret == 0
    assert project.calls() == {"acme/teacher": 2, "zen/reviewer": 4}
    project.run("--ubx-list", "suites").stdout.fnmatch_lines([f"{project.suite.name}*2 tasks*acme/teacher*"])
    assert project.run("--ubx-suite", "latest", "--ubx-models", "acme/teacher,cog/bad").ret == 0
    assert project.run("--ubx-suite", project.suite.name, "--ubx-models", "bolt/good").ret == 0
    rows = {row["label"]: row for row in project.report["contestants"]}
    assert [label for label, row in rows.items() if row["authored_tasks"]] == ["acme/teacher"]
    assert (rows["cog/bad"]["score"], rows["bolt/good"]["score"]) == (0, 1)

    project.server.requests.clear()
    project.server.catalog_requests.clear()
    monkeypatch.delenv("OPENROUTER_API_KEY")
    result = project.run("--ubx-suite", "latest", "--ubx-models", "bolt/good,cog/bad")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*reused 4 saved answers*"])
    assert not project.server.requests and not project.server.catalog_requests


def test_a_rejected_task_goes_back_once_with_the_reason_and_is_then_replaced(project):
    def teacher(request):
        return teach(request) if len(project.server.requests) == 3 else "# Title only"

    project.server.respond = teacher
    result = project.run("--ubx-generate", *TAUGHT[:2], *TAUGHT[4:], "--ubx-no-review", "--ubx-n", "1")
    assert result.ret == 0
    first, revision, replacement = (request.body["messages"] for request in project.server.requests)
    assert revision[:2] == [*first, {"role": "assistant", "content": "# Title only"}]
    assert "rejected" in revision[2]["content"] and "Spec" in revision[2]["content"]
    assert len(replacement) == 1 and replacement != first


def test_a_hopeless_teacher_is_not_paid_for_every_slot(project):
    project.server.respond = lambda request: Say("# Half a", finish="length")
    result = project.run(*TAUGHT, "--ubx-models", "acme/good", "--ubx-n", "60", "--ubx-concurrency", "1")
    assert result.ret == 11
    assert "could not fill the suite" in project.report["problems"][0]
    assert "output cap" in project.report["problems"][0]
    assert project.scores == {"acme/good": None}
    assert project.calls().keys() == {"acme/teacher"}
    assert len(project.server.requests) < 60 * 6 / 2


def test_a_repeated_task_is_rejected(project):
    project.server.respond = lambda r: task_file(7) if len(project.server.requests) <= 2 else teach(r)
    flags = ("--ubx-no-review", "--ubx-n", "2", "--ubx-models", "control:reference")
    assert project.run(*TAUGHT[:2], *TAUGHT[4:], *flags).ret == 0
    assert project.report["validation"]["rejected"] == {"repeats another task": 1}


def test_selection_comes_before_payment(project):
    command = (*TAUGHT, "--ubx-models", "acme/good,cog/bad", "--ubx-n", "4", "--ubx-tests", "5")
    assert project.run(*command, "--collect-only", "-q").outlines[-1].startswith("40 tests collected")
    dry = project.run(*command, "--ubx-dry-run")
    assert dry.ret == 0
    dry.stdout.fnmatch_lines(["*about 20 model calls, estimated cost $0.*"])
    assert project.run(*command, "-k", "nothing", "-n", "2").ret == 5
    assert not project.server.requests and not (project.path / ".private").exists()

    assert project.run(*command, "-k", "acme/good and t02", "-n", "2").ret == 0
    assert project.calls() == {"acme/teacher": 1, "zen/reviewer": 2, "acme/good": 1}
    assert project.report["partial"]


def test_a_partial_run_never_replaces_a_complete_score(project):
    project.run(*project.tasks(3), "--ubx-models", "bolt/half", "--junitxml=junit.xml")
    whole = project.scores
    missed = {name for name, verdict in project.verdicts().items() if verdict != "pass"}
    assert project.run("--ubx-suite", "latest", "--lf", "-n", "2", "--junitxml=junit.xml").ret == 0
    assert project.verdicts().keys() == missed
    assert project.report["partial"] and project.scores == whole
    assert project.run("--ubx-suite", "latest", "-x").parseoutcomes()["missed"] == 1
    assert project.report["partial"] and project.scores == whole


def test_an_answer_is_reused_only_for_the_same_request(project):
    def asked(*flags):
        before = len(project.server.requests)
        assert project.run(*flags).ret == 0
        return len(project.server.requests) - before

    efforts = "acme/good@low, acme/good@HIGH,acme/good@high,bolt/good,"
    assert asked(*project.tasks(1), "--ubx-models", efforts, "--ubx-trials", "2") == 6
    again = ("--ubx-suite", "latest", "--ubx-models", "openrouter:bolt/good")
    assert asked(*again, "--ubx-trials", "3") == 1
    again += ("--ubx-trials", "1")
    assert asked(*again, "--ubx-max-tokens", "900") == 1
    assert project.run(*again, "--ubx-ask-again", "--ubx-budget", "0").ret == 11
    assert not list(project.suite.glob("replaced/*"))
    assert asked(*again, "--ubx-ask-again") == 1
    assert len(list(project.suite.glob("replaced/*"))) == 1


def test_replies_that_are_cut_short_or_hold_no_code_count(project):
    replies = {
        "acme/good": Say(None, finish="length"),
        "bolt/good": Say(refusal="No."),
        "cog/bad": "I would add them up.",
    }
    project.server.respond = lambda request: replies[request.model]
    assert project.run(*project.tasks(1), "--ubx-models", ",".join(replies)).ret == 0
    verdicts = {row["label"]: row["verdicts"] for row in project.report["contestants"]}
    assert verdicts == {"acme/good": {"truncated": 6}, "bolt/good": {"refused": 6}, "cog/bad": {"no-code": 6}}
    assert len(project.server.requests) == 3


def test_a_local_model_and_a_hosted_one_in_one_run(project):
    from tests.support.model_server import ModelServer

    with ModelServer(cast) as local:
        project.write("pytest.ini", f"[pytest]\nubx_endpoints =\n  lab url={local.url}/ input=1 output=1")
        assert project.run(*project.tasks(1), "--ubx-models", "lab:x/good,bolt/good").ret == 0
    (request,) = local.requests
    assert request.headers["Authorization"] is None and "provider" not in request.body
    assert project.scores == {"lab:x/good": 1, "bolt/good": 1}
    assert project.report["endpoints_seen"] == 2


def test_a_weak_task_file_stays_and_a_broken_one_stops_the_run(project):
    project.write("tasks/weak.md", task_file(0))
    result = project.run("--ubx-tasks=tasks", "--ubx-models", "control:reference")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["ubx: warning: weak.md is weak: *"])
    project.write("tasks/broken.md", task_file(3).replace("def solve(xs):", "def solve(xs)"))
    result = project.run("--ubx-tasks=tasks", "--ubx-models", "acme/good")
    assert result.ret == 4 and "broken.md" in result.errlines[0]
    assert "line 1: expected ':'" in (project.path / ".private/suites/broken-task.txt").read_text()
    assert "broken-task.txt" in result.errlines[0]
    assert not project.server.requests


def test_a_task_folder_may_hold_reports_links_and_copies(project):
    project.write("elsewhere/b.md", task_file(2))
    project.write("tasks/a.md", task_file(2))
    (project.path / "tasks/linked").symlink_to(project.path / "elsewhere")
    for suffix in ("md", "json"):
        project.write(f"tasks/out/2026-01-01-0000.{suffix}", "A report")
    result = project.run("--ubx-tasks=tasks", "--ubx-report-dir=tasks/out", "--ubx-generate")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*linked/b.md has the spec of a.md*", "*2 tasks*"])


def test_show_prints_the_smallest_failing_input_and_says_that_it_is_private(project):
    project.run(*project.tasks(2), "--ubx-models", "cog/bad,acme/good")
    result = project.run("--ubx-suite", "latest", "--ubx-show", "t02", "--ubx-models", "cog/bad")
    assert result.ret == 0
    lines = [
        "PRIVATE*",
        "*times the factor 3*",
        "*cog/bad*",
        "*return -1",
        "input:*",
        "expected:*",
        "actual:*-1",
    ]
    result.stdout.fnmatch_lines(lines)
    assert "acme/good" not in result.stdout.str()


def test_odd_labels_stay_selectable_and_leave_junit_and_html_readable(project):
    project.server.respond = lambda request: "no"
    labels = ["a<b>&[x]::y", "a<b>&[x]:;y", "~q/r:free@low"]
    flags = ("--ubx-base-url", project.server.url, "--junitxml=junit.xml", "--html=page.html", "-n", "2")
    project.server.key = None
    assert project.run(*project.tasks(1), "--ubx-models", ",".join(labels), *flags).ret == 0
    assert Counter(properties(case)["contestant"] for case in project.cases()) == dict.fromkeys(labels, 6)
    assert len({case.classname for case in project.cases()}) == 3
    assert "_q/r:free+low-t01-r1-h06" in (project.path / "page.html").read_text()
