"""The commands of docs/tutorial.md, run as they stand there."""

import re
import shlex
from pathlib import Path

import pytest

from tests.docs.stand_ins import CATALOG, answering_from
from tests.support.forks import run_pytest
from tests.support.model_server import ModelServer
from tests.support.programs import need_a_sandbox

CHECKOUT = Path(__file__).parents[2]
TUTORIAL = (CHECKOUT / "docs/tutorial.md").read_text(encoding="utf-8")
STEPS = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", TUTORIAL, re.MULTILINE)
# These depend on the task that was drawn, and on whether the model missed it.
ABOUT_ONE_TASK = ("Write a function", "30 of 30", "input:", "expected:", "actual:")
LAST_LINE = re.compile(r"(Done|Pass|Undecided): ")


def demo_command():
    makefile = (CHECKOUT / "Makefile").read_text(encoding="utf-8")
    recipe = re.search(r"^demo:.*\n\t\$\(BIN\)/(.*)", makefile, re.MULTILINE)[1]
    return recipe.replace("$(CONTROLS)", re.search(r"^CONTROLS = (.*)", makefile, re.MULTILINE)[1])


def wording(line):
    """Its first words, without the numbers, ids, plurals and verdicts that vary from run to run."""
    steady = re.sub(r"\S*\d\S*|\b(pass|wrong|crash|timeout|undecided|easy|medium|hard)\b", "", line)
    return tuple(word.rstrip("s;,") for word in re.findall(r"\S*[A-Za-z]\S*", steady)[:4])


def follow_the_tutorial(pytester, monkeypatch, *new_suite_flags):
    """Returns each run's exit status, and the calls that had been made by its end."""
    need_a_sandbox()
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:anyio")
    runs = []
    with ModelServer(answering_from(pytester.path / ".private"), CATALOG, key="your-key") as server:
        monkeypatch.setenv("OPENROUTER_BASE_URL", server.url)
        for command, shown in STEPS:
            program, *arguments = shlex.split(demo_command() if command == "make demo" else command)
            if program == "export":
                monkeypatch.setenv(*arguments[0].split("="))
            elif program != "source":
                assert program == "pytest"
                if "--ubx-suite" not in arguments:
                    arguments += [
                        "--ubx-seed",
                        "tutorial" if "--ubx-n" in arguments else "first",
                        *new_suite_flags,
                    ]
                result = run_pytest(*arguments)
                printed = [wording(line) for line in result.outlines]
                for line in shown.splitlines():
                    start = wording(line)
                    if LAST_LINE.match(line):
                        assert LAST_LINE.match(result.outlines[-1])
                    elif not line.startswith(ABOUT_ONE_TASK):
                        assert any(each[: len(start)] == start for each in printed), line
                runs.append((result.ret, len(server.requests)))
    return runs


def test_the_commands_run_and_print_what_the_page_shows(pytester, monkeypatch):
    # One task cannot decide a gate. The demo, the dry run, the look and the first gate are free.
    runs = follow_the_tutorial(pytester, monkeypatch, "--ubx-n=1", "--ubx-difficulty=easy")
    assert runs == [(0, 0), (0, 0), (0, 2), (0, 2), (10, 2), (10, 4)]


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_at_full_size(pytester, monkeypatch):
    runs = follow_the_tutorial(pytester, monkeypatch)
    assert [calls for _, calls in runs] == [0, 0, 24, 24, 24, 224]
    assert runs[-1][0] == 0
