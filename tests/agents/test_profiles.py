import json

import pytest

from pytest_unbenchmaxxed._contestants.agents import load_harnesses
from pytest_unbenchmaxxed._contestants.agents.profiles import Fields, fill
from pytest_unbenchmaxxed._errors import Fault, UsageError
from tests.support.agents import RECORDED, SEVENTH, recorded

SHIPPED = load_harnesses()
VERIFIED = [name for name, profile in SHIPPED.items() if profile.verified]


def read(name, events):
    return SHIPPED[name].fields.read("a warning\n" + "".join(json.dumps(event) + "\n" for event in events))


def test_a_harness_is_verified_only_if_a_run_is_recorded():
    assert set(SHIPPED) - set(VERIFIED) == {"antigravity"}
    assert {path.stem for path in RECORDED.iterdir()} == set(VERIFIED)


@pytest.mark.parametrize("name", VERIFIED)
def test_a_recorded_success(name):
    output = read(name, recorded(name)["solved"])
    assert (output.text, output.finished, output.failed) == ("All done.", True, False)
    assert (output.usage.input_tokens, output.usage.output_tokens, output.usage.tool_calls) == (300, 30, 2)


@pytest.mark.parametrize("name", VERIFIED)
def test_a_recorded_api_failure(name):
    assert read(name, recorded(name)["failed"]).failed


@pytest.mark.parametrize("name", SHIPPED)
def test_no_output_is_unfinished_and_of_unknown_cost(name):
    output = read(name, [])
    assert (output.text, output.finished, output.usage.cost_usd) == ("", False, None)


def test_output_may_be_plain_text_or_one_document():
    assert Fields().read(" 42\n").text == "42"
    assert Fields(text="[0].a").read('{\n "a": "x\u2028y\\ud800"\n}').text == "x\u2028y?"


def test_a_field_that_does_not_fit_quotes_no_output():
    with pytest.raises(Fault, match=r"fields\.tool_calls") as caught:
        Fields(tool_calls="sum([].a)").read('{"a": "private"}')
    assert "private" not in str(caught.value)


def test_a_placeholder_in_a_prompt_stays_text():
    assert fill('{"a": {"b": "{{ prompt }}"}}', {"prompt": r"{{key}} \1"}) == r'{"a": {"b": "{{key}} \1"}}'


def test_a_file_as_windows_saves_it_adds_to_and_replaces_the_shipped(tmp_path):
    path = tmp_path / "mine.toml"
    text = SEVENTH + '[Pi]\nargv = ["my-pi"]\nenv = { N = 1 }\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    harnesses = load_harnesses(path)
    assert list(harnesses) == [*SHIPPED, "seventh"]
    assert (harnesses["pi"].argv, harnesses["pi"].env) == (("my-pi",), {"N": "1"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ("[a", "not valid TOML"),
        ('argv = ["a"]', "under a heading"),
        ('[ollama]\nargv = ["a"]', "rename 'ollama'"),
        ('["a:b"]\nargv = ["a"]', "rename 'a:b'"),
        ("[a]", "a.argv: Field required"),
        ('[a]\nargv = "a -p"', "a.argv: write a list"),
        ('[a]\nargv = ["a"]\nenvs = {}', "a.envs: there is no such key"),
        ('[a]\nargv = ["{{modle}}"]', "no placeholder modle"),
        ('[a]\nargv = ["a"]\nfiles."../x" = ""', "relative to HOME"),
        ('[a]\nargv = ["a"]\nfields.text = "[?"', "a.fields.text: this is not a JMESPath"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    if text:
        path.write_text(text)
    with pytest.raises(UsageError, match=message) as caught:
        load_harnesses(path)
    assert "mine.toml" in str(caught.value) and "\n" not in str(caught.value)
