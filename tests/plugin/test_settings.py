import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._options import OPTIONS
from pytest_unbenchmaxxed._pipeline.resuming import settle
from pytest_unbenchmaxxed._records import Manifest
from pytest_unbenchmaxxed._settings import Sources, resolve
from pytest_unbenchmaxxed._store import Store


def settings(folder, *, environment=None, ini=None, **flags):
    return resolve(Sources(flags, environment or {}, ini or {}, (), folder))


def test_precedence_is_flag_environment_dotenv_ini_default(tmp_path):
    assert settings(tmp_path).tests == 30
    ini = {"tests": "31"}
    assert settings(tmp_path, ini=ini).tests == 31
    (tmp_path / ".env").write_text("UBX_TESTS=32")
    assert settings(tmp_path, ini=ini, environment={"UBX_TESTS": ""}).tests == 32
    assert settings(tmp_path, ini=ini, environment={"UBX_TESTS": "33"}).tests == 33
    assert settings(tmp_path, ini=ini, environment={"UBX_TESTS": "33"}, tests="34").tests == 34


@pytest.mark.parametrize(
    "content",
    [
        b"TEACHER_MODEL=a/b\nOPENROUTER_API_KEY=k\n",
        b"\xef\xbb\xbfTEACHER_MODEL=a/b\r\nOPENROUTER_API_KEY=k\r\n",
        b"export TEACHER_MODEL=\"a/b\"\nexport OPENROUTER_API_KEY='k' # mine",
        b"# keys\n\n TEACHER_MODEL = a/b \nsource other.sh\nOPENROUTER_API_KEY=k",
    ],
)
def test_dotenv_as_people_save_it(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)
    read = settings(tmp_path)
    assert (read.teacher, read.variables["OPENROUTER_API_KEY"]) == (("a/b",), "k")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("UBX_BUDGET=5".encode("utf-16"), "save it as UTF-8"),
        ("UBX_BUDGET=5".encode("utf-16-le"), "save it as UTF-8"),
        (b"A=1\n\nUBX_BUDGET: 5\n", "line 3: write it as NAME=value"),
        (b"UBX_BUDGET=lots", "UBX_BUDGET in .env is 'lots'"),
    ],
)
def test_an_unreadable_dotenv_names_the_cause(tmp_path, content, cause):
    (tmp_path / ".env").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        settings(tmp_path)


def test_values_as_people_type_them(tmp_path):
    read = settings(tmp_path, models=" a, b ,a,", difficulty="Hard", budget="$2.50", metric="solved_rate")
    assert (read.models, read.difficulty, read.budget, read.metric) == (
        ("a", "b"),
        "hard",
        2.5,
        "solved-rate",
    )


@pytest.mark.parametrize(
    "flags",
    [
        {"n": "0"},
        {"n": "10001"},
        {"budget": "nan"},
        {"budget": ""},
        {"margin": "10"},
        {"timeout": "-1"},
        {"teacher_effort": "huge"},
        {"private_dir": "."},
        {"container_options": "'open"},
    ],
    ids=str,
)
def test_a_bad_value_names_its_flag(tmp_path, flags):
    with pytest.raises(UsageError, match="--ubx-" + next(iter(flags)).replace("_", "-")):
        settings(tmp_path, **flags)


def test_no_sandbox_must_be_typed(tmp_path):
    with pytest.raises(UsageError, match="must be typed"):
        settings(tmp_path, environment={"UBX_SANDBOX": "none"})
    assert settings(tmp_path, sandbox="none").sandbox == "none"


def test_the_manual_lists_exactly_the_flags():
    page = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
    assert set(re.findall(r"^\| `(--ubx-[a-z-]+)", page, re.MULTILINE)) == {option.flag for option in OPTIONS}


def resumed(folder, last, environment, **flags):
    store = Store(folder / ".private")
    store.create()
    suite = store.suite("2026-01-01-0000")
    suite.save_manifest(Manifest(id=suite.id, created=datetime.now(UTC), seed="s", slots=()))
    suite.save_command({"models": "a", **last})
    return settle(Sources({"suite": "latest", **flags}, environment, {}, (), folder))


@pytest.mark.parametrize(("standing", "budget"), [("", 5), ("1", 5), ("0", 0), ("9", 9)])
def test_a_resumed_run_takes_a_budget_that_has_changed_since(tmp_path, standing, budget):
    last = {"budget": "5", "standing_budget": "1"}
    assert resumed(tmp_path, last, {"UBX_BUDGET": standing}).budget == budget


def test_a_resumed_run_does_not_move_from_a_login_to_the_paid_api(tmp_path):
    last = {"agent_login": "auth.json"}
    with pytest.raises(UsageError, match=r"add --ubx-agent-login auth\.json"):
        resumed(tmp_path, last, {})
    assert resumed(tmp_path, last, {}, agent_login="auth.json").models == ("a",)
