"""`ubx.toml` as a file: what it sets, and what is said when it is wrong."""

import json
import tomllib
from contextlib import closing
from datetime import date
from pathlib import Path

import jsonschema
import pytest

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._config.settings import OPTIONS
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._contestants.roster import named_models, roster
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._schema import toml_schema

SCHEMA = Path(__file__).parents[2] / "docs/ubx.schema.json"
SECRET = "sk-live-0123456789abcdefghij"
CORP = '[endpoints.corp]\nurl = "http://127.0.0.1:1/v1"\n'
A = '[contestants.a]\nmodel = "x/y"\n'
WHOLE = f"""
n = 100
models = ["careful", "mine"]

{CORP}key = "CORP_KEY"
query = {{ api-version = "2026-01-01" }}
headers = {{ X-Team = "search", Helicone-Auth = "Bearer ${{WATCHER}}" }}
input = 3
output = 15
prices.small = {{ input = 1, output = 2 }}

[contestants.careful]
model = "corp:main@high"
system = "Be careful."
temperature = 0.2
extra = {{ top_p = 0.9, user = "ada", text = {{ verbosity = "low" }} }}

[contestants.mine]
function = "own_agent:answer"
"""


@pytest.fixture
def read(tmp_path):
    def read(text, environment=None, ini=None, endpoints=(), **flags):
        (tmp_path / "ubx.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return resolve(Sources(flags, environment or {}, ini or {}, endpoints, tmp_path))

    return read


@pytest.fixture
def enter(read):
    def enter(text, models="a", category="python", warn=print, **more):
        with closing(Means(read(text, models=models, **more))) as means:
            return roster([registry.category(category)], means, warn)

    return enter


def test_it_ranks_between_dotenv_and_the_ini(read, tmp_path):
    (tmp_path / ".env").write_text("UBX_TESTS=7")
    settings = read("n = 5\ntests = 6\nretries = 1", ini={"n": "9", "trials": "2"}, retries="3")
    assert (settings.n, settings.tests, settings.trials, settings.retries) == (5, 7, 2, 3)


def test_settings_take_toml_values(read, tmp_path):
    settings = read(
        "budget = 2\nmargin = 0.05\nno_review = true\nseed = 42\nsince = 2026-01-31\nmodels = 'a,b'\n"
        "category = ['python', 'worlds']\nreport_dir = 'out'\ncontainer_options = ['-e', 'A=b c']\n"
        "endpoints = ['lab url=http://127.0.0.1:1/v1']"
    )
    assert (settings.budget, settings.margin, settings.no_review, settings.seed) == (2, 0.05, True, "42")
    assert (settings.since, settings.report_dir) == (date(2026, 1, 31), tmp_path / "out")
    assert (settings.models, settings.category) == (("a", "b"), ("python", "worlds"))
    assert settings.container_options == ("-e", "A=b c")
    assert settings.endpoints == ("lab url=http://127.0.0.1:1/v1",)


def test_an_endpoint_adds_to_its_line_in_the_ini(read):
    lines = ["corp url=http://127.0.0.1:2/v1 model=big input=5 output=6"]
    with closing(Means(read(WHOLE, {"CORP_KEY": "k", "WATCHER": "w"}, endpoints=lines))) as means:
        endpoint = means.endpoints.model("corp:main").endpoint
    assert (endpoint.url, endpoint.query) == ("http://127.0.0.1:1/v1", (("api-version", "2026-01-01"),))
    assert {("x-team", "search"), ("helicone-auth", "Bearer w")} <= endpoint.headers.items()
    prices = {name: round(each.output * 1e6) for name, each in endpoint.prices.items()}
    assert (endpoint.key, prices) == ("k", {None: 15, "small": 2, "big": 6})


REFUSED_BY_THE_SCHEMA_TOO = [
    ("\n# budgt\nbudgt = 1", "line 3: budgt .* did you mean budget"),
    ("ubx_n = 1", r"did you mean n\?"),
    ("base-url = 'x'", "did you mean base_url"),
    ("suite = 'latest'", "type --ubx-suite"),
    (f"api_key = '{SECRET}'", "belongs in the environment"),
    ("n = '100'", "line 1: n should be a whole number, without quotes"),
    ("n = true", "whole number"),
    ("tournament = 'yes'", "true or false"),
    ("models = [\n'a',\n2]", "line 1: models should be text in quotes"),
    ("difficulty = 'harder'", "'hard'"),
    ("[ubx]\nn = 1", "line 1: ubx is no heading"),
    ("n = 1\n[contestant.a]\nmodel = 'x'", r"line 2: .* did you mean \[contestants.NAME\]"),
    ("[[contestants]]\nmodel = 'x'", "should be a table, under a heading"),
    ("[contestants]\nmodel = 'x'", "line 2: .* should be a table"),
    ("[contestants.gpt-4.1]\nmodel = 'x'", r'\[contestants."gpt-4.1"\]'),
    ("[contestants.'a b']\nmodel = 'x'", "needs a name"),
    ("[contestants.a]\nsystem = 'x'", "line 1: contestants.a needs a model"),
    (A + "system = '''\ntemprature = 1\n[x]\n'''\ntemprature = 1", "line 7: .* did you mean temperature"),
    (A + "system_prompt = 'x'", r"did you mean system\?"),
    (A + "budget = 1", "line 3: .* move it above the first"),
    (A + "top_p = 1", r"extra = \{ top_p"),
    (A + "effort = 'high'", "MODEL@high"),
    (A + "temperature = 3", "line 3: .* less than or equal to 2"),
    (A + "temperature = 'low'", "should be a number"),
    (A + "function = 'm:f'", "line 3: .* does not go with model"),
    (A + "system = 'x'\nsystem_file = 'y'", "line 4: .* does not go with system"),
    ("[contestants.a]\nfunction = 'm:f'\nsystem = 'x'", "line 3: .* gets only the prompt"),
    (A + "extra = { temperature = 1 }", "write temperature outside extra"),
    *(
        (f"{A}[contestants.a.extra]\ntop_p = 1\n{field} = 1", f"line 5: contestants.a.extra.{field} ")
        for field in ("model", "messages", "max_tokens", "max_output_tokens", "n", "store", "provider")
    ),
    (CORP + f"key = '{SECRET}'", "line 3: endpoints.corp.key .* never a key itself"),
    (CORP + f"api_key = '{SECRET}'", r"did you mean key\?"),
    (CORP + "kind = 'asure'", "line 3: endpoints.corp: kind"),
    (CORP + "input = -1", "line 3: .* greater than or equal to 0"),
]
REFUSED = [
    ("\nn = 0", "ubx.toml, line 2: n is '0'"),
    ("sandbox = 'none'", "must be typed"),
    ("n = 1\nmodels = a", "line 2: this is not valid TOML"),
    ("```toml\nn = 1\n```", "line 1: .* Markdown"),
    ("n = 1\nn = 2", "line 2: .* only once"),
    ("seed = \u201cx\u201d", "straight quotes"),
    ("n = 1".encode("utf-16"), "save it as UTF-8"),
    (A + "[contestants.A]\nmodel = 'x'", "line 3: .* only in case"),
    (A + "system_file = 'absent.md'", "line 3: .* cannot read .*absent.md"),
    (A + "extra = { after = 2026-01-01 }", "cannot be sent as JSON"),
    (A + f"extra = {{ auth = {{ api_key = '{SECRET}' }} }}", "holds a key"),
    (A + "max_cost = 1", "which is no function"),
    ("[contestants.a]\nfunction = 'own_agent.py:answer'", "MODULE:NAME"),
    ("[contestants.a]\nmodel = 'control:reference'\ntemperature = 1", "line 3: .* asks no model"),
    ("[contestants.a]\nmodel = 'b'\n[contestants.b]\nmodel = 'a'", "leads back to itself"),
    (CORP + "key = 'ABCDEF0123456789ABCDEF0123456789'", "never a key itself"),
    (CORP + "headers = { api-key = '0123456789' }", "line 3: endpoints.corp.headers.api-key holds a key"),
    (CORP + f"headers = {{ X-Who = '{SECRET}' }}", "holds a key"),
    (CORP + "query = { code = '0123456789' }", "holds a key"),
    (CORP + "input = 1", "line 3: .* both input= and output="),
    (f"[endpoints.corp]\nurl = 'https://me:{SECRET}@x.invalid'", "line 2: .* remove the user"),
    ("[endpoints.corp]\nkind = 'vllm'", "line 1: .* needs url"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED_BY_THE_SCHEMA_TOO + REFUSED)
def test_a_mistake_is_named_with_its_line_and_no_secret(enter, text, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        enter(text)
    assert "0123456789" not in str(refusal.value)


def test_the_published_schema_is_current_and_agrees():
    schema = json.loads(SCHEMA.read_text())
    assert schema == toml_schema(), "python -m pytest_unbenchmaxxed._schema > docs/ubx.schema.json"
    editor = jsonschema.Draft202012Validator(schema)
    editor.validate(tomllib.loads(WHOLE))
    assert [text for text, _ in REFUSED_BY_THE_SCHEMA_TOO if editor.is_valid(tomllib.loads(text))] == []
    for option in OPTIONS:
        assert option.only == "flag" or schema["properties"][option.name].keys() & {"type", "anyOf"}


@pytest.mark.parametrize(
    ("name", "text", "lost"),
    [
        ("ubx.toml", "budget = 1", "sets budget"),
        ("ubx.toml", A, "defines a"),
        ("ubx.toml", "n = 1\n" + CORP, None),
        ("part/ubx.toml.txt", "n = 1", "sets n"),
    ],
)
def test_a_file_that_is_not_read_is_named_if_it_matters(tmp_path, name, text, lost):
    for folder in (".git", "part"):
        (tmp_path / folder).mkdir()
    (tmp_path / name).write_text(text)
    messages = resolve(Sources({"models": "a"}, {}, {}, (), tmp_path / "part")).lost
    assert [lost in message for message in messages] == ([True] if lost else [])


def test_identity_is_what_is_sent(enter, tmp_path):
    def id_of(table, models="a", **flags):
        (contestant,) = enter(table, models, **flags)
        return contestant.identity.id

    (tmp_path / "prompt.md").write_bytes(b"\xef\xbb\xbfBe\r\ncareful.\r\n")
    careful = id_of(A + 'system = "Be\\ncareful."')
    assert careful == id_of(A + "system_file = 'prompt.md'\ntimeout = 5")
    assert careful == id_of(A.replace(".a]", ".B]") + "system_file = 'prompt.md'", "b")
    assert id_of(A) == id_of("", "x/y")
    assert id_of(A + "temperature = 1", temperature="0.5") == id_of("", "x/y", temperature="1")
    others = ["", "system = 'Be quick.'", "temperature = 0", "max_tokens = 9", "extra.top_p = 1"]
    assert len({careful, *(id_of(A + each) for each in others)}) == 6


def test_a_header_counts_unless_it_is_a_credential(enter):
    def id_of(header, value):
        text = CORP + f"headers.{header} = '${{VALUE}}'"
        return enter(text, "corp:m", environment={"VALUE": value})[0].identity.id

    assert id_of("X-Portkey-Api-Key", "1") == id_of("X-Portkey-Api-Key", "2")
    assert id_of("X-Portkey-Config", "1") != id_of("X-Portkey-Config", "2")


def test_a_name_goes_where_a_model_does(enter, read):
    text = WHOLE + "[contestants.bold]\nmodel = 'careful'\nsystem = ''\nextra.top_p = 1\ntimeout = 9"
    low, bold = (each.identity for each in enter(text, "Careful@LOW,bold"))
    assert (low.label, low.stands_for, low.effort) == ("careful@low", "corp:main@low", "low")
    assert low.own_settings.keys() - bold.own_settings.keys() == {"system"}
    assert bold.own_settings == {
        "temperature": "0.2",
        "timeout": "9.0",
        "extra.top_p": "1",
        "extra.user": low.own_settings["extra.user"],
        "extra.text.verbosity": "low",
    }
    assert "ada" not in low.model_dump_json()
    with closing(Means(read(text))) as means:
        (teacher,) = named_models(means)
    assert (teacher.label, teacher.tuning.system) == ("corp:main@high", None)


def test_a_contestant_may_have_the_name_of_its_model(enter):
    (contestant,) = enter(
        "[contestants.big]\nmodel = 'big'\nsystem = 'x'", "big", base_url="http://127.0.0.1:1"
    )
    assert (contestant.model.name, contestant.model.tuning.system) == ("big", "x")


def test_two_names_for_one_request_are_one_contestant(enter):
    twins, warnings = A + A.replace(".a]", ".b]"), []
    (only,) = enter(twins, "a,b", warn=warnings.append, baseline="b")
    assert only.identity.label == "b"
    assert warnings == ["a and b send the same requests, so they are one contestant, shown as b"]
    with pytest.raises(UsageError, match="differ only in their timeout"):
        enter(twins + "timeout = 5", "a,b")


@pytest.mark.parametrize(
    ("models", "category", "cause"),
    [
        ("carefull", "python", "did you mean careful"),
        ("mine@high", "python", "write mine alone"),
        ("codex:mine", "python", "write mine alone"),
        ("mine", "tools", "cannot take the tools category"),
        ("mine", "repo", "cannot take the repo category"),
    ],
)
def test_an_entry_that_cannot_work_is_refused(enter, models, category, cause):
    with pytest.raises(UsageError, match=cause):
        enter(WHOLE, models, category)
