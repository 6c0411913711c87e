"""An endpoint's query and headers, and a contestant's own prompt and fields."""

from dataclasses import replace

import pytest

from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._llm import Endpoints, RequestOptions, Tuning
from tests.support.clients import HELLO, rig
from tests.support.model_server import KeepAlives


def tuned(it, text="local:m", **own):
    return replace(it.endpoints.model(text), tuning=Tuning(**own))


def id_of(tuning=None, options=None, **given):
    endpoints = Endpoints({}, None, [])
    endpoints.define("lab", {"url": "http://127.0.0.1:1/v1"}, "test", **given)
    model = replace(endpoints.model("lab:m"), tuning=tuning or Tuning())
    return Setup("any", model, options or RequestOptions()).identity.id


def test_the_query_and_headers_go_with_every_request():
    with rig(lines=["local query=api-version=2026-01-01&x=a%20b"]) as it:
        it.server.any_path = True
        it.endpoints.define("local", {}, "test", headers={"X-Team": " search "})
        it.check("local:m")
        it.ask("local:m")
    (listing,), (call,) = it.server.catalog_requests, it.server.requests
    assert listing.path == "/v1/models?api-version=2026-01-01&x=a+b"
    assert call.path == "/v1/chat/completions?api-version=2026-01-01&x=a+b"
    assert listing.headers["x-team"] == call.headers["x-team"] == "search"


@pytest.mark.parametrize(
    "header", [{"X": "MARKER\nY: 1"}, {"X: MARKER": ""}, {"Host": "MARKER"}, {"X": "MARKER\xe9"}]
)
def test_a_header_that_cannot_be_sent_is_refused_unquoted(header):
    with pytest.raises(UsageError, match=r"^test: .*header") as error:
        id_of(headers=header)
    assert "marker" not in str(error.value).lower()


def test_a_system_prompt_goes_first_and_joins_that_of_a_harness():
    with rig() as it:
        model = tuned(it, system="Be careful.")
        it.client.complete(model, HELLO)
        it.client.complete(model, [{"role": "system", "content": "Use the shell."}, *HELLO])
    assert [request.body["messages"] for request in it.server.requests] == [
        [{"role": "system", "content": "Be careful."}, *HELLO],
        [{"role": "system", "content": "Be careful.\n\nUse the shell."}, *HELLO],
    ]


def test_own_settings_outrank_the_runs_and_extra_tables_add_to_ours():
    extra = {"top_p": 0.9, "reasoning": {"exclude": True}}
    with rig(temperature=1.0, max_tokens=50) as it:
        reply = it.client.complete(
            tuned(it, "acme/one@high", temperature=0.0, max_tokens=9, extra=extra), HELLO
        )
    body = it.server.requests[0].body
    assert (body["temperature"], body["max_tokens"], body["top_p"]) == (0, 9, 0.9)
    assert body["reasoning"] == {"effort": "high", "exclude": True}
    assert (reply.usage.temperature, reply.usage.max_tokens) == (0, 9)


def test_an_own_timeout_is_kept():
    with rig(KeepAlives()) as it, pytest.raises(Fault, match=r"no token came in 0\.2 s"):
        it.client.complete(tuned(it, timeout=0.2), HELLO)


def test_the_id_is_that_of_what_is_sent():
    others = [
        *(id_of(Tuning(system=text)) for text in "AB"),
        *(id_of(Tuning(extra={"top_p": value})) for value in (0.5, 0.9)),
        *(id_of(query={"api-version": value}) for value in "12"),
        *(id_of(headers={"X-Route": value}) for value in "12"),
    ]
    assert len({id_of(), *others}) == 9
    assert id_of(Tuning(temperature=0.2, max_tokens=9)) == id_of(options=RequestOptions(9, 0.2)) != id_of()
    assert id_of(Tuning(system="", timeout=5), headers={"X-Api-Key": "rotates"}) == id_of()
