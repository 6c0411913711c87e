import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config.reference import refreshed
from pytest_unbenchmaxxed._config.settings import FLAGS
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Manifest
from pytest_unbenchmaxxed._run.resuming import settle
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
    assert set(re.findall(r"^\| `(--ubx-[a-z-]+)", page, re.MULTILINE)) == {option.flag for option in FLAGS}
    stale = page != refreshed(page)
    assert not stale, "run: python -m pytest_unbenchmaxxed._config.reference docs/options.md"
    assert refreshed(page.replace("Model calls at once (4)", "Model calls at once (5)")) == page


def from_dotenv(folder, content, **others):
    (folder / ".env").write_bytes(content.encode())
    return settings(folder, **others)


@pytest.mark.parametrize(
    "line",
    [
        *(f"{name}=1.5" for name in ("ubx_budget", "Ubx_Budget", "UBX-BUDGET", "ubxBudget", "--ubx-budget")),
        *(f"UBX_BUDGET={text}" for text in ("$1.5", '"$1.50"', "1.5$", "1.5 USD", "US$ 1.5", r"\$1.5")),
        *(
            f"UBX_BUDGET={text}"
            for text in ("\u201c1.5\u201d", "\u20181.5\u2019", "\xa01.5\u200b", "${X:-1.5}")
        ),
        "A=1\r\n\ufeffUBX_BUDGET=1.5\r\n",
        "A=1\rUBX_BUDGET=1.5\r",
        "UBX_BUDGET=1.5\nexport UBX_BUDGET",
        "UBX_BUDGET=\nUBX_BUDGET=1.5\nUBX_BUDGET='1.5'",
        "UBX_BUDGET_CI=1.5\nUBX_BUDGET=${UBX_BUDGET_CI}",
    ],
    ids=ascii,
)
def test_a_budget_is_taken_as_meant(tmp_path, line):
    assert from_dotenv(tmp_path, line).budget == 1.5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("UBX_BUDGET=1,50", "decimal point"),
        ("UBX_BUDGET=\u20ac1", "should be a number"),
        ("UBX_MAX_TOKENS=32.000", "digits alone"),
        ("UBX_BUDGET=1\nUBX_BUDGET=100", "contradicts an earlier line"),
        ("UBX_BUDGET=1\nubx_budget=", "contradicts UBX_BUDGET"),
        ("UBX_ALLOW_DATA_COLLECTION=0\nUBX_ALLOW_DATA_COLLECTION=1", "contradicts"),
        ("OPENROUTER_API_KEY=SECRETUBX_BUDGET=1", "part of the value of OPENROUTER_API_KEY"),
        ('A="SECRET\nUBX_BUDGET=1\n# 5"', "part of the value of A"),
        ('UBX_MODELS=["a", "b"', "commas between"),
        ('UBX_MODELS=["a", "b]', "commas between"),
        ("UBX_PROVIDER=[]", "at least one"),
        ("UBX_BUDGET=1OPENROUTER_API_KEY=SECRET", "part of the value of UBX_BUDGET"),
        ('PYTEST_ADDOPTS="--ubx-budget 1"', "--ubx-budget would be lost"),
        ("UBX_DRY_RUN=1", "type --ubx-dry-run"),
        ("UBX_ENDPOINTS=lab url=http://127.0.0.1:9", "ubx_endpoints in pytest's ini"),
        *(
            (line, "line 1: write it as NAME=value")
            for line in (
                *("set UBX_BUDGET=1", 'SET "ubx_budget=1"', "setx UBX_BUDGET 1", '$env:UBX_BUDGET = "1"'),
                *(
                    'UBX_BUDGET="1',
                    "UBX_BUDGET 1",
                    "UBX_BUDGET\uff1d1",
                    "- UBX_BUDGET=1",
                    "ubx_budget_usd: 1",
                ),
                *(";UBX_ALLOW_DATA_COLLECTION=1", "set https_proxy=SECRET", "OPENROUTER_API_KEY: SECRET"),
            )
        ),
    ],
    ids=ascii,
)
def test_a_line_that_cannot_be_taken_as_meant_is_named(tmp_path, line, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        from_dotenv(tmp_path, line)
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("meant", "written"),
    [
        (
            "UBX_BUDGET",
            "UBX_BUDGET_USD UBX_MAX_BUDGET UBX_BUDJET UBX_BUGDET ubx_buget UBX_MAX_COST UBX_SPEND_LIMIT",
        ),
        ("UBX_BUDGET", "UXB_BUDGET UB_BUDGET UBS_BUDGET PYTEST_UBX_BUDGET UNBENCHMAXXED_BUDGET"),
        ("UBX_BASE_URL", "UBX_URL UBX_API_BASE UBX_BASE_URI UBX_OPENAI_BASE_URL"),
        ("UBX_MODELS", "UBX_MODEL UBX_MODLES UBX_MODEL_NAME"),
        ("UBX_PROVIDER", "UBX_PROVIDERS UBX_PROVIDER_ORDER"),
        ("UBX_PRIVATE_DIR", "UBX_PRIVATE_FOLDER UBX_PRIVAT_DIR"),
        ("UBX_TRIALS", "UBX_TRIAL UBX_NUM_TRIALS"),
        ("UBX_TIMEOUT", "UBX_TIMEOUT_SECONDS"),
        ("UBX_MAX_TOKENS", "UBX_MAX_TOKEN UBX_MAX_OUTPUT_TOKENS"),
        ("UBX_N", "UBX_NUM_TASKS"),
        ("TEACHER_MODEL", "TEACHER_MODLE UBX_TEACHER_MODEL TEACHER_MODELS"),
        ("OPENROUTER_BASE_URL", "OPENROUTER_BASE_ULR"),
        ("UBX_API_KEY", "UBX_API_KYE"),
    ],
)
def test_a_misspelt_variable_names_the_near_one(tmp_path, meant, written):
    for name in written.split():
        with pytest.raises(UsageError, match=rf"\${name} is no setting: did you mean {meant}\?"):
            settings(tmp_path, environment={name: "1"})
    with pytest.raises(UsageError, match=rf"{name} in \.env is no setting: did you mean {meant}\?"):
        from_dotenv(tmp_path, f"{name}=1")


def test_other_programs_variables_are_left_alone(tmp_path):
    names = (
        "UBX UBXOPTS UBX_PORT UBX_SPEED UBX_MODE UBX_DEVICE UBX_TOKEN "
        "UBX_SERIAL_TIMEOUT UBX_TESTS_DIR UBX_BASELINE_LENGTH "
        "UBX_PROXY_KEY UBX_LAB_KEY UBX_BUDGET_LAB BUDGET BASE_URL DB_BASE_URL UI_BASE_URL MY_BUDGET budget "
        "TEACHER_NAME TEACHER_MODEL_PATH REVIEWER_EMAIL OPENAI_BASE_URL UBX_DRY_RUN UBX_MODEL"
    )
    environment = dict.fromkeys(names.split(), "0")
    lines = "".join(f"{name}=0\n" for name in environment)
    (tmp_path / ".env").write_text(f'{lines}set UBX_PORT=1\nRUN="UBX_N=1 pytest"\n# UBX_BUDGET: 1')
    read = resolve(Sources({"models": "a"}, environment, {}, ["lab key=$UBX_BUDGET_LAB"], tmp_path))
    assert (read.given, read.lost, read.variables["UBX_BUDGET_LAB"]) == ({"models": "a"}, (), "0")


def test_keys_and_proxies_in_any_case(tmp_path):
    dotenv = "openrouter_api_key=\u201ck\u201d\nhttps_proxy=far\nssl_cert_file=ca"
    read = from_dotenv(tmp_path, dotenv, environment={"HTTPS_PROXY": "near"}).variables
    assert (read["OPENROUTER_API_KEY"], read["SSL_CERT_FILE"], read["HTTPS_PROXY"]) == ("k", "ca", "near")
    assert "https_proxy" not in read


@pytest.mark.parametrize(
    "text",
    [
        '["a", "b[1m]"]',
        "['a','b[1m]',]",
        "[a, b[1m]]",
        '"a", "b[1m]"',
        "(a b[1m])",
        "a;b[1m]",
        "\u201ca,b[1m]\u201d",
    ],
    ids=ascii,
)
def test_lists_as_people_type_them(tmp_path, text):
    assert settings(tmp_path, environment={"UBX_MODELS": text}).models == ("a", "b[1m]")


def test_an_empty_variable_counts_as_unset_and_a_guarded_one_is_noted(tmp_path):
    blank = {"UBX_BUDGET": " ", "UBX_N": "", "UBX_ALLOW_DATA_COLLECTION": ""}
    read = settings(tmp_path, environment=blank)
    assert (read.blank, read.lost, read.given) == ({"budget": "$UBX_BUDGET"}, (), {})
    assert not settings(tmp_path, environment=blank, ini={"budget": "1"}).blank
    assert from_dotenv(tmp_path, "UBX_BASE_URL=${UNSET}").blank == {"base_url": "UBX_BASE_URL in .env"}
    assert not from_dotenv(tmp_path, 'UBX_BASE_URL=\nUBX_BASELINE=""', ini={"provider": ""}).blank


def test_looking_things_up_minds_no_stray_variable(tmp_path):
    assert settings(tmp_path, environment={"UBX_SUITE": "latest"}, list="suites").list == "suites"


@pytest.mark.parametrize("name", [".env", "deep/.env.txt"])
def test_a_budget_in_a_dotenv_that_is_not_read_is_lost(tmp_path, name):
    for folder in (".git", "deep"):
        (tmp_path / folder).mkdir()
    (tmp_path / name).write_text("UBX_N=1\n# UBX_BASE_URL=x\nexport UBX_BUDGET=1")
    (message,) = settings(tmp_path / "deep").lost
    assert f"{name} sets UBX_BUDGET" in message
    assert not settings(tmp_path / "deep", budget="2").lost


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


def test_a_resumed_run_does_not_go_back_to_a_server_that_the_user_has_left(tmp_path):
    last = {"base_url": "former", "standing_base_url": "former"}
    with pytest.raises(UsageError, match="has changed since this suite's last run, which used former"):
        resumed(tmp_path, last, {"UBX_BASE_URL": "new"})
    assert resumed(tmp_path, last, {"UBX_BASE_URL": "new"}, base_url="former").base_url == "former"
    assert resumed(tmp_path, last, {}).base_url == "former"
    for typed_over_it in (last | {"standing_base_url": "new"}, {"base_url": "former"}):
        assert resumed(tmp_path, typed_over_it, {"UBX_BASE_URL": "new"}).base_url == "former"


def test_a_resumed_run_does_not_move_from_a_login_to_the_paid_api(tmp_path):
    last = {"agent_login": "auth.json"}
    with pytest.raises(UsageError, match=r"add --ubx-agent-login auth\.json"):
        resumed(tmp_path, last, {})
    assert resumed(tmp_path, last, {}, agent_login="auth.json").models == ("a",)
