"""Every form of pytest's ini, and the command line around it, as pytest itself parses them."""

import shlex
from datetime import date

import pytest

from pytest_unbenchmaxxed._config.sources import resolve
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin import command

NATIVE = pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest reads native TOML from 9.0 on")
OPTIONS = "[tool.pytest.ini_options]\n"
TOML = """
ubx_models = ["a", "b"]
ubx_budget = 1.5
ubx_n = 3
ubx_no_review = true
ubx_since = 2026-01-31
ubx_container_options = ["--label", "x y"]
ubx_endpoints = ["one url=http://[::1]:9", "two url=http://127.0.0.1:9"]
"""
INI = """
ubx_models = [
    "a",  # the old one
    "b",
    ]
ubx_budget = \u201c$1.50\u201d ; at most
ubx_n: 3
ubx_no_review = Yes
ubx_since = '2026-01-31'
ubx_container_options = --label "x y"
ubx_endpoints = ["one url=http://[::1]:9", "two url=http://127.0.0.1:9"]
"""


@pytest.fixture
def parse(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def parse(files, *arguments):
        for name, text in files.items():
            (pytester.path / name).parent.mkdir(exist_ok=True)
            (pytester.path / name).write_bytes(text.encode())
        return pytester.parseconfig("-p", "unbenchmaxxed", "--assert=plain", *arguments)

    return parse


def settings(config):
    return resolve(command.sources(config, {}))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", f"[pytest]{INI}"),
        ("tox.ini", f"[pytest]{INI}".replace("\n", "\r\n")),
        ("setup.cfg", f"[tool:pytest]{INI}"),
        ("pyproject.toml", OPTIONS + TOML),
        pytest.param("pyproject.toml", f"[tool.pytest]{TOML}", marks=NATIVE),
        pytest.param("pytest.toml", f"[pytest]{TOML}", marks=NATIVE),
    ],
    ids=lambda text: text.split()[0],
)
def test_every_form_gives_the_same(parse, name, text):
    read = settings(parse({name: text}))
    assert (read.models, read.budget, read.n, read.no_review) == (("a", "b"), 1.5, 3, True)
    assert (read.since, read.container_options) == (date(2026, 1, 31), ("--label", "x y"))
    assert read.endpoints == ("one url=http://[::1]:9", "two url=http://127.0.0.1:9")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        *(
            ({"pytest.ini": f"[pytest]\n{key} = 1"}, f"{key} in pytest.ini .* did you mean ubx_budget")
            for key in ("ubx-budget", "UBX_BUDGET", "ubx_budget_usd", "--ubx-budget", "uxb_budget", "budget")
        ),
        ({"pytest.ini": "[pytest]\nubx_dry_run = true"}, "type --ubx-dry-run"),
        ({"pytest.ini": "[pytest]\naddopts = -q\n  ubx_budget = 1"}, "ubx_budget .* indented"),
        ({"pytest.ini": "[tool:pytest]\nubx_budget = 1"}, r"\[tool:pytest\] .* move it to \[pytest\]"),
        ({"pytest.ini": "[ubx]\nbudget = 1"}, "as ubx_budget"),
        ({"tox.ini": "[pytest]\n[flake8]\nubx_budget = 1"}, r"\[flake8\]"),
        ({"pyproject.toml": "[tool.ubx]\nbudget = 1"}, r"\[tool.ubx\] .* as ubx_budget"),
        ({"pyproject.toml": "[tool.pytest-unbenchmaxxed]\nbase-url = 'x'"}, "as ubx_base_url"),
        ({"pyproject.toml": "[pytest]\nubx_budget = 1"}, r"does not read ubx_budget in \[pytest\]"),
        ({"pyproject.toml": OPTIONS + "ubx.budget = 1"}, "such as ubx_budget"),
        ({"pyproject.toml": OPTIONS + "ubx_budget = [1, 50]"}, "takes one value"),
        ({"pyproject.toml": OPTIONS + "ubx_endpoints = [{url = 'x'}]"}, "a list of strings"),
        ({"pyproject.toml": OPTIONS + "ubx_budget = 1", "pytest.ini": ""}, "pyproject.toml: move it"),
        ({"pyproject.toml": OPTIONS + "addopts = '--ubx-budget 1'", "pytest.ini": ""}, "read --ubx-budget"),
        ({"pyproject.toml": OPTIONS + "ubx_budget = 9", "tox.ini": "[pytest]\nubx_budget = 1"}, "tox.ini"),
        ({"ubx.ini": "[ubx]\nbudget = 1"}, "does not read budget"),
    ],
)
def test_a_setting_that_would_be_lost_is_named(parse, files, cause):
    with pytest.raises(UsageError, match=cause):
        settings(parse(files))


def test_a_budget_is_not_lost_to_a_nearer_ini(parse, monkeypatch):
    parse({".git/HEAD": "", "pytest.ini": "[pytest]\nubx_n = 1\nubx_budget = 1", "part/pytest.ini": ""})
    with pytest.raises(UsageError, match="does not read ubx_budget"):
        settings(parse({}, "--ubx-tasks", "part", "--ubx-models=a"))
    monkeypatch.chdir("part")
    with pytest.raises(UsageError, match="does not read ubx_budget"):
        settings(parse({}))
    assert settings(parse({}, "--ubx-budget=2")).budget == 2
    assert settings(parse({}, "-c", "pytest.ini")).budget is None


def test_what_belongs_to_others_is_left_alone(parse):
    files = {
        "pytest.ini": "[pytest]\nubx_port = 1\nbase_url = x\nubx_budget = 1\nubx_n = 2\nenv =\n  UBX_N=1",
        "conftest.py": "def pytest_addoption(parser):\n    parser.addini('ubx_port', '')",
        "tox.ini": "[pytest]\nubx_budget = '1'\n[testenv:ubx]\ncommands = pytest --ubx-n 1",
        "pyproject.toml": (
            "[project.optional-dependencies]\nubx = ['pytest-unbenchmaxxed']\n"
            "[tool.poetry.dependencies]\npytest-unbenchmaxxed = {version = '1'}\n"
            "[tool.poe.tasks]\nubx-models = 'x'\n[tool.pytest_env]\nUBX_TESTS = '5'\n"
            "[tool.ubxlib]\nport = 1"
        ),
    }
    assert settings(parse(files, "-o", "ubx_n=3")).given == {"budget": "1", "n": "3"}


def test_a_stray_word_in_pytest_addopts_is_refused(parse, monkeypatch):
    config = parse({})
    monkeypatch.setenv("PYTEST_ADDOPTS", "--ubx-models a, b")
    with pytest.raises(UsageError, match="without spaces"):
        settings(config)


def test_a_saved_suite_outranks_the_tasks_in_addopts(parse):
    config = parse({"pytest.ini": "[pytest]\naddopts = --ubx-tasks=tasks --ubx-variants"}, "--ubx-suite=S")
    assert settings(config).given == {"suite": "S"}


@pytest.mark.parametrize(
    ("standing", "printed"),
    [
        ("-q", "pytest --ubx-suite S --ubx-models b"),
        (
            "--ubx-budget 1 --ubx-models a -k 'not t01'",
            "pytest --ubx-suite S --ubx-budget=1 -k 'not t01' --ubx-models b",
        ),
        (
            "--ubx-tasks=tasks --ubx-seed SECRET -q --ubx-ask-again --ubx-budget 1",
            "PYTEST_ADDOPTS=-q pytest --ubx-suite S --ubx-budget=1 --ubx-models b",
        ),
    ],
)
def test_the_resuming_command_holds_with_or_without_pytest_addopts(parse, monkeypatch, standing, printed):
    config = parse({}, "--ubx-models", "b", "--ubx-n", "3")
    monkeypatch.setenv("PYTEST_ADDOPTS", standing)
    words = shlex.split(command.resuming(config, "S"))
    ours = [word for word in words if not word.startswith(("-p", "unbench", "--assert", "--basetemp"))]
    assert shlex.join(ours) == printed
