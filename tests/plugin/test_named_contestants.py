"""Names from `ubx.toml` through whole runs: what is asked, what is reused and what is said."""

import os
import signal
import textwrap
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import draw_up
from pytest_unbenchmaxxed._run.resuming import settle
from pytest_unbenchmaxxed._run.waves import Run
from tests.support.agents import fake_cli, native_workspaces
from tests.support.model_server import Trickle
from tests.support.project import wait_until
from tests.test_waves import scorecard

PAIR = """
[contestants.careful]
model = "acme/good"
system_file = "prompt.md"
temperature = 0.2
[contestants.plain]
model = "acme/good"
"""
MINE = "[contestants.mine]\nfunction = 'own_agent:answer'\n"
AGENT = r"""
import os, re, subprocess, sys, time

def right(prompt):
    return "def solve(xs): return sum(xs) * " + re.search(r"times the factor (\d+)", prompt)[1]

def answer(prompt):
    with open("calls", "a") as calls:
        print(os.getpid(), file=calls)
"""


@pytest.fixture
def go(project):
    """One command in this process: on new tasks at first, and then on their suite."""
    project.write("prompt.md", "Be careful.")

    def go(tasks=1, **flags):
        if list(project.path.glob(".private/suites/*/manifest.json")):
            flags["suite"] = "latest"
        else:
            project.tasks(tasks)
            flags |= {"tasks": "tasks", "tests": "2"}
        lines, before = [], len(project.server.requests) + len(calls(project))
        with closing(Means(settle(Sources(flags, dict(os.environ), {}, (), project.path)))) as means:
            run = Run(draw_up(means), Board(lines.append, means.budget))
            run.go(run.plan.seats())
            card = scorecard(run)
        asked = len(project.server.requests) + len(calls(project)) - before
        return SimpleNamespace(card=card, row=card.contestants[0], said="\n".join(lines), asked=asked)

    return go


def calls(project):
    return (project.path / "calls").read_text().split() if (project.path / "calls").exists() else []


def write_function(project, body, table=""):
    project.write("ubx.toml", MINE + table)
    project.write("own_agent.py", AGENT + textwrap.indent(body, "    "))


def is_gone(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    return True


def test_renaming_pays_nothing_and_editing_asks_again(project, go):
    project.write("ubx.toml", PAIR)
    first = go(models="careful,plain", baseline="careful")
    digest = first.card.contestant("careful").own_settings["system"]
    assert {row.label: row.notes for row in first.card.contestants} == {
        "careful": ("temperature 0.2", f"system prompt {digest}"),
        "plain": ("default temperature", "no system prompt"),
    }
    project.write("ubx.toml", PAIR.replace("careful", "wary"))
    with pytest.raises(UsageError, match="it is called wary now"):
        go(models="careful")
    renamed = go()
    assert (renamed.asked, renamed.card.gate.baseline, len(renamed.card.contestants)) == (0, "wary", 2)
    project.write("prompt.md", "Be very careful.")
    edited = go(models="wary,plain")
    assert edited.asked == 1
    assert "of wary cannot be reused, and will be asked and paid for again: its system prompt" in edited.said
    assert any(digest in row.label for row in edited.card.contestants if not row.this_run)
    # One contestant's own temperature is no condition of the suite.
    assert go(models="bolt/good").card.contestant("bolt/good").temperature is None
    project.write("ubx.toml", "")
    with pytest.raises(UsageError, match=r"run with \[contestants.wary\], which .* lacks"):
        go(models="wary")


@pytest.mark.heavy
def test_the_budget_and_the_timeout_are_each_contestants_own(project, go):
    lab = f"[endpoints.lab]\nurl = '{project.server.url}'\nkey = 'LAB_KEY'\ninput = 1\noutput = 1\n"
    tables = "[contestants.capped]\nmodel = 'lab:acme/good'\nmax_tokens = 99\ntimeout = 0.3\n"
    project.write(".env", f"LAB_KEY={project.server.key}")
    project.write("ubx.toml", lab + tables)
    with pytest.raises(UsageError, match="its output has no limit"):
        go(models="lab:acme/good,capped", budget="1")
    project.server.respond = lambda request: Trickle()
    assert go(models="capped", budget="1").row.verdicts == {"late": 2}
    assert go(timeout="900").asked == 0
    project.write("ubx.toml", lab + tables.replace("0.3", "0.4"))
    assert "its timeout is longer now" in go().said


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (PAIR, {"models": "plain", "teacher": "careful"}, "give --ubx-teacher acme/good"),
        (PAIR, {"models": "plain,acme/good", "baseline": "plain"}, "send the same requests"),
        ("[endpoints.openrouter]\nheaders.X-Auth = '${ABSENT}'", {"models": "acme/good"}, "need ABSENT"),
        pytest.param(MINE, {"models": "mine", "budget": "1"}, "add max_cost", marks=pytest.mark.heavy),
        pytest.param(
            MINE, {"models": "mine"}, "line 2: .* there is no module own_agent", marks=pytest.mark.heavy
        ),
        pytest.param(
            MINE.replace("own_agent", "json"), {"models": "mine"}, "has no answer", marks=pytest.mark.heavy
        ),
        pytest.param(
            MINE.replace("own_agent:answer", "re:sub"),
            {"models": "mine"},
            "takes one argument",
            marks=pytest.mark.heavy,
        ),
        (MINE.replace("own_agent", "broken"), {"models": "mine,acme/good"}, "raised KeyError while it was"),
    ],
)
def test_what_cannot_work_is_refused_before_paying(project, text, flags, cause):
    project.write("ubx.toml", text)
    project.write("broken.py", "{}['absent']")
    sources = Sources(flags | {"n": "1"}, dict(os.environ), {}, (), project.path)
    with pytest.raises(UsageError, match=cause), closing(Means(settle(sources))) as means:
        run = Run(draw_up(means), Board(print, means.budget))
        run.go(run.plan.seats())
    assert not project.server.requests


def test_a_function_is_reused_only_to_resume_or_regrade_the_same_code(project, go, monkeypatch):
    monkeypatch.setenv("UBX_SEED", "private")
    project.write(".env", "OWN_KEY=mine")
    project.write("helper.py", "SLIP = ''")
    body = "assert 'UBX_SEED' not in os.environ and os.environ['OWN_KEY']\nimport helper\n"
    write_function(project, body + "return right(prompt) + helper.SLIP")
    first = go(models="mine")
    assert (first.row.score, first.row.cost_usd, first.card.run_cost_usd) == (1, None, None)
    assert "free" not in first.said
    assert (go().asked, go(models="mine").asked, go().asked) == (0, 1, 0)
    project.write("helper.py", "SLIP = ' + 1'")
    changed = go()
    assert (changed.row.score, "its code has changed (helper.py)" in changed.said) == (0, True)


def test_an_exception_is_a_private_fault_and_old_answers_do_not_fill_in(project, go):
    write_function(project, "if os.path.exists('down'): raise ValueError(prompt)\nreturn right(prompt)")
    go(models="mine")
    project.write("down", "")
    failed = go(models="mine")
    assert (failed.row.score, failed.row.cost_usd, failed.card.complete) == (None, None, False)
    assert "own_agent:answer raised ValueError; its output is in" in failed.card.problems[0]
    assert "factor" not in failed.card.model_dump_json() + failed.said
    assert "Traceback" in (project.suite / "logs/function-mine.log").read_text()
    (project.path / "down").unlink()
    resumed = go()
    assert (resumed.asked, resumed.row.score) == (1, 1)


def test_a_late_function_is_killed_with_its_children(project, go):
    body = "open('child', 'w').write(str(subprocess.Popen(['sleep', '600']).pid))\ntime.sleep(600)"
    write_function(project, body, "timeout = 1")
    assert go(models="mine").row.verdicts == {"late": 2}
    wait_until(lambda: all(map(is_gone, [*calls(project), (project.path / "child").read_text()])))


@pytest.mark.heavy
def test_a_function_keeps_to_the_budget_and_a_bad_figure_loses_no_answer(project, go):
    figures = "'cost_usd': __import__('decimal').Decimal('0.5'), 'input_tokens': 7, 'output_tokens': -1"
    write_function(project, f"return {{'text': right(prompt) + '  # \\ud800', {figures}}}", "max_cost = 0.5")
    stopped = go(tasks=2, models="mine", budget="0.9")
    assert (stopped.asked, stopped.card.run_cost_usd, stopped.card.complete) == (1, 0.5, False)
    assert "2 calls of the function mine, up to $1.00" in stopped.said
    resumed = go()
    assert (resumed.asked, resumed.row.cost_usd, resumed.row.input_tokens) == (1, 1, 14)
    assert (resumed.row.output_tokens, "unread" in resumed.row.notes[0]) == (None, True)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("body", "asked", "cause"),
    [
        ("return None", 3, "returned a NoneType"),
        ("return 'x' * (33 << 20)", 3, "over 32 MiB"),
        ("os._exit(3)", 5, "exit status 3"),
        ("sys.exit()", 5, "raised SystemExit"),
        ("open(__file__, 'a').write('\\n#')\nreturn right(prompt)", 2, "own_agent.py was edited"),
    ],
)
def test_a_function_that_misbehaves_gets_no_score(project, go, body, asked, cause):
    write_function(project, body)
    done = go(tasks=5, models="mine", concurrency="1")
    assert (done.row.score, cause in " ".join(done.card.problems)) == (None, True)
    assert asked <= done.asked <= min(5, asked + 1)


@pytest.mark.heavy
def test_renaming_a_function_among_the_files_own_models_pays_nothing(project, go):
    write_function(project, "return right(prompt)")
    for name, asked in (("mine", 1), ("ours", 0)):
        project.write("ubx.toml", f"models = ['mine']\n{MINE}".replace("mine", name))
        done = go()
        assert (done.asked, [row.label for row in done.card.contestants]) == (asked, [name])


@pytest.mark.heavy
def test_an_agent_gets_a_contestants_settings_unless_it_has_its_own_login(project, go, monkeypatch):
    native_workspaces()
    fake_cli(project.path)
    monkeypatch.setenv("PATH", f"{project.path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    project.write("ubx.toml", f"harnesses = 'harnesses.toml'\ntrials = 1\n{PAIR}")
    project.write(".seventh/login.json", "{}")
    with pytest.raises(UsageError, match="system_file cannot apply to seventh:careful"):
        go(models="seventh:careful", agent_login=".seventh/login.json")
    row = go(models="seventh:careful").row
    (sent,) = (request.body for request in project.server.requests)
    assert (sent["messages"][0], sent["temperature"]) == ({"role": "system", "content": "Be careful."}, 0.2)
    assert (row.label, row.harness, row.stands_for) == ("seventh:careful", "seventh", "seventh:acme/good")


@pytest.mark.heavy
def test_functions_run_side_by_side_up_to_the_concurrency(project, go):
    body = """
open(f"in-{os.getpid()}", "w").close()
while len(open("calls").read().split()) < 3: time.sleep(0.01)
time.sleep(0.5)
together = sum(name.startswith("in-") for name in os.listdir())
os.remove(f"in-{os.getpid()}")
return right(prompt) if together <= 3 else ""
"""
    write_function(project, body, "timeout = 60")
    assert go(tasks=6, models="mine", concurrency="3").row.score == 1


@pytest.mark.heavy
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_function_ends_with_its_run_which_resumes(project, ending):
    body = "if len(open('calls').read().split()) == 2: time.sleep(600)\nreturn right(prompt)"
    write_function(project, body)
    with project.start(*project.tasks(2), "--ubx-models=mine", "--ubx-concurrency=1") as process:
        wait_until(lambda: len(calls(project)) == 2 and list(project.suite.glob("answers/*.json")))
        process.send_signal(ending)
        printed = process.communicate(timeout=60)[0]
    wait_until(lambda: all(map(is_gone, calls(project))))
    if ending == signal.SIGINT:
        assert f"to finish it: pytest --ubx-suite {project.suite.name} --ubx-concurrency=1\n" in printed
    assert (project.run("--ubx-suite=latest").ret, len(calls(project)), project.scores) == (0, 3, {"mine": 1})
