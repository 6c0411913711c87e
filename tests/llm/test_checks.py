from datetime import date

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Prices
from tests.support.clients import rig
from tests.support.model_server import HttpError, catalog_row

CATALOG = [
    catalog_row("acme/one", efforts=["xhigh", "high"], cutoff="2025-03-01"),
    catalog_row("acme/thinker", efforts=["high", "medium"], mandatory=True),
    catalog_row("acme/switch", efforts=[]),
    catalog_row("acme/bare", supported_parameters=["max_tokens"]),
    catalog_row("~acme/latest"),
    catalog_row("acme/router", pricing={"prompt": "-1", "completion": "-1"}),
    {"id": "acme/odd", "pricing": 3, "knowledge_cutoff": "soon", "top_provider": []},
    "junk",
]


def check(*models, tools=False, catalog=CATALOG, **options):
    with rig(catalog=catalog, **options) as it:
        warnings = it.check(*models, tools=tools)
        assert it.server.requests == []
        return warnings


def test_a_key_that_the_list_of_models_rejects_is_told_before_paying():
    with pytest.raises(UsageError, match="OPENROUTER_API_KEY"):
        check("acme/one", catalog=HttpError(401))
    (warning,) = check("local:m", catalog=HttpError(401))
    assert "key" in warning
    assert check("local:m", catalog=HttpError(401, "Missing scopes: api.model.read")) == []


def test_what_is_fine_gets_no_warning():
    assert (
        check("acme/one@high", "acme/one@xhigh", "acme/one@none", "acme/one:nitro", "acme/odd", tools=True)
        == []
    )
    assert check("local:m", catalog=None) == check("local:m", catalog=HttpError(403)) == []
    assert check("local:m", catalog=[{"id": "m:latest"}], budget=0, lines=["local input=0 output=0"]) == []


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        (["acme/one@low"], {}, "remap @low to the nearest, @high"),
        (
            ["acme/one@low", "acme/one@high"],
            {},
            "acme/one@low and acme/one@high are likely to be one setting",
        ),
        (["acme/switch@low"], {}, "only switch reasoning on"),
        (["acme/bare@low"], {}, "@low is ignored"),
        (["acme/bare"], {"temperature": 0}, "--ubx-temperature is ignored"),
        (["acme/one"], {"max_tokens": 99_000}, "at most 64000 tokens"),
        (["acme/one:free"], {}, "lists acme/one but not acme/one:free"),
        (["~acme/latest"], {}, "each new release"),
        (["local:acme/onee"], {}, "did you mean acme/one"),
        (["local:acme/one"], {"provider": ("a",)}, "--ubx-provider is ignored"),
        (["acme/one"], {"catalog": HttpError(500)}, "catalog could not be read"),
        (["acme/one"], {"catalog": []}, "catalog could not be read"),
    ],
)
def test_warnings(models, options, words):
    assert words in "\n".join(check(*models, **options))


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("acme/onee", {}, "did you mean acme/one"),
        ("Thinker", {}, "did you mean acme/thinker"),
        ("acme/one@hihg", {}, "an effort after @ is one of"),
        ("acme/thinker@none", {}, "use @medium"),
        ("acme/bare", {"tools": True}, "cannot call tools"),
        ("acme/router", {"budget": 1}, "no price is known"),
        ("acme/one:online", {"budget": 1}, "search or preset fees"),
        ("acme/one", {"budget": 1, "catalog": HttpError(500)}, "catalog could not be read"),
        ("local:m", {"budget": 1}, "local model=m input=USD output=USD"),
        ("local:m", {"budget": 1, "lines": ["local input=1 output=1"]}, "add --ubx-max-tokens"),
    ],
)
def test_errors(model, options, words):
    with pytest.raises(UsageError, match=words):
        check(model, **options)


@pytest.mark.parametrize("key", ["", " ", "sk-\u200bMARKER", "sk\nMARKER"])
def test_a_bad_key_is_found_without_the_network(key):
    with rig(key=key) as it:
        with pytest.raises(UsageError, match="OPENROUTER_API_KEY") as raised:
            it.check("acme/one")
        assert it.server.catalog_requests == []
    assert "MARKER" not in str(raised.value)


def test_what_a_model_lacks_is_neither_sent_nor_recorded():
    with rig(catalog=CATALOG, temperature=0.5) as it:
        assert it.ask("acme/bare@high").usage.temperature is None
        assert not {"reasoning", "temperature"} & it.server.requests[0].body.keys()


def test_facts_from_the_catalog():
    with rig(catalog=CATALOG) as it:
        facts = (it.client.prices, it.client.output_cap, it.client.knowledge_cutoff)
        hosted, local = it.endpoints.model("acme/one"), it.endpoints.model("local:acme/one")
        assert [fact(hosted) for fact in facts] == [Prices(1e-6, 2e-6), 32_000, date(2025, 3, 1)]
        assert [fact(local) for fact in facts] == [None] * 3
