"""The files and commands of docs/setups.md as they stand there, with every address moved to loopback."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config.toml_reading import file_model
from tests.support.api_server import ApiServer
from tests.support.model_server import Say
from tests.support.programs import need_a_sandbox
from tests.support.project import Project
from tests.support.scripted import solution

PAGE = (Path(__file__).parents[2] / "docs/setups.md").read_text(encoding="utf-8")
KEY = "the-key-of-this-test"
PIPELINE = r"""
import re, types

async def run(prompt):
    print("thinking about", prompt)
    factor = re.search(r"times the factor (\d+)", prompt)[1]
    return types.SimpleNamespace(text=f"def solve(xs): return sum(xs) * {factor} + len(xs) % 2", cost=0.125)
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def respond(request):
    wrong = "Answer briefly." in str(request.body) or request.api == "responses"
    return Say("def solve(xs): return -1" if wrong else solution(request.prompt), model=request.model)


@pytest.fixture
def team(pytester, monkeypatch):
    need_a_sandbox()
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:anyio")
    with ApiServer(respond, key=KEY) as server:
        project, text = Project(pytester, server), "\n".join(blocks("toml")[:2])
        text = re.sub(r"https://[^/]+", server.url.removesuffix("/v1"), text)
        project.write("ubx.toml", re.sub(r"(\[endpoints.anthropic].*)", rf'\1\nurl = "{server.url}"', text))
        project.write(".env", f"CORP_KEY={KEY}\nANTHROPIC_API_KEY={KEY}\nOPENAI_API_KEY={KEY}\n")
        project.write("own_agent.py", blocks("python")[0])
        project.write("my_pipeline.py", PIPELINE)
        yield project


def follow(project, number, tasks, *more):
    """On a few small tasks, whose answers the server knows."""
    program, *arguments = shlex.split(blocks("sh")[number])
    assert program == "pytest"
    return project.run(*arguments, *project.tasks(tasks), "--ubx-n", tasks, "--junitxml=junit.xml", *more)


def published(project, result):
    files = [project.path / "junit.xml", *project.path.glob("reports/**/*.*")]
    return "\n".join([*result.outlines, *result.errlines, *(file.read_text() for file in files)])


def test_the_examples_are_valid():
    for text in blocks("toml"):
        assert file_model().model_validate(tomllib.loads(text)).model_fields_set


def test_one_command_gates_a_prompt_on_azure(team):
    result = follow(team, 0, 7)
    assert (result.ret, team.scores) == (1, {"careful": 1, "brief": 0})
    assert len(team.server.requests) == 14
    for request in team.server.requests:
        assert request.path == "/openai/deployments/main/chat/completions?api-version=2026-01-01"
        assert (request.headers["api-key"], request.headers["X-Team"]) == (KEY, "search")
        assert (request.body["temperature"], request.body["top_p"]) == (0.2, 0.9)
    assert team.report["cost_usd"] == pytest.approx(team.server.cost(3, 15, 0.3, 3.75))
    careful, brief = (row["notes"] for row in team.report["contestants"])
    assert [note.split("#")[0] for note in set(careful) ^ set(brief)] == ["system prompt "] * 2
    assert "test_hidden[brief-t01-r1-h01]" in team.verdicts()
    assert not re.search(f'Be careful|Answer briefly|{KEY}|"search"', published(team, result))


@pytest.mark.heavy
@pytest.mark.parametrize("workers", [0, 2])
def test_one_command_ranks_two_providers_and_a_function_at_their_true_costs(team, workers):
    result = follow(team, 1, 2, "-n", workers, "--ubx-concurrency=1")
    rows = {row["label"]: row for row in team.report["contestants"]}
    assert (result.ret, list(rows)) == (0, ["anthropic:CLAUDE_MODEL", "mine", "gpt:GPT_MODEL"])
    billed = {"messages": 0, "responses": 0}
    for request, (plain, read, written, output) in zip(team.server.requests, team.server.counts, strict=True):
        sent, made = (3, 15) if request.api == "messages" else (2, 8)
        billed[request.api] += ((plain + read / 10 + written * 1.25) * sent + output * made) / 1e6
    costs = [billed["messages"], 0.25, billed["responses"]]
    assert [row["cost_usd"] for row in rows.values()] == pytest.approx(costs)
    assert team.report["run_cost_usd"] == pytest.approx(sum(costs))
    assert rows["mine"]["output_tokens"] is None
    assert "times the factor" in (team.suite / "logs/function-mine.log").read_text()
    assert "times the factor" not in published(team, result)
