"""A setting that is sent to models has several homes. These tests name the one that a new setting lacks."""

from contextlib import closing

import pytest

from pytest_unbenchmaxxed._config.settings import BY_NAME, having
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._contestants import contestant
from pytest_unbenchmaxxed._contestants.roster import enter
from pytest_unbenchmaxxed._llm import SAMPLING, Endpoint, Endpoints, Model, RequestOptions
from pytest_unbenchmaxxed._llm.endpoints import KINDS
from pytest_unbenchmaxxed._llm.request import Terms
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Usage
from pytest_unbenchmaxxed._scorecard import Row
from tests.support.clients import HELLO, rig

VALUES = {"max_tokens": "77", "temperature": "0.25"}
"""Any other setting is tried with 1."""
each_setting = pytest.mark.parametrize("name", SAMPLING)


def test_every_condition_is_sent_to_models_or_has_a_home_of_its_own():
    elsewhere = {"trials", "timeout", "provider", "agent_requests"}
    assert set(having(condition=True)) - elsewhere == set(SAMPLING), "see RequestOptions"
    assert set(SAMPLING) <= set(having(resumed="calls", standing=True))


@each_setting
def test_a_setting_changes_the_id(name, tmp_path):
    def id_with(flags):
        with closing(Means(resolve(Sources(flags, {}, {}, (), tmp_path)))) as means:
            return enter("acme/one", [], means).identity.id

    assert id_with({name: VALUES.get(name, "1")}) != id_with({})
    assert getattr(RequestOptions(), name) is None, "any other default would change every saved id"


def test_a_later_setting_changes_the_id_only_when_it_is_set(monkeypatch):
    model = Endpoints({}, None, []).model("acme/one")
    before = contestant.Setup("one", model, RequestOptions()).identity.id
    monkeypatch.setattr(contestant, "SAMPLING", (*SAMPLING, "later"))
    ids = []
    for value in (None, 0, 1):
        monkeypatch.setattr(RequestOptions, "later", value, raising=False)
        ids.append(contestant.Setup("one", model, RequestOptions()).identity.id)
    assert ids[0] == before and len(set(ids)) == 3


@each_setting
def test_a_setting_is_sent_recorded_and_reported(name):
    value = BY_NAME[name].read(VALUES.get(name, "1"))
    with rig(**{name: value}) as it:
        usage = it.ask("local:m").usage
    for kind in KINDS:
        model = Model(Endpoint("own", it.server.url, kind), "m")
        terms = Terms(model, RequestOptions(**{name: value})), Terms(model, RequestOptions())
        given, unset = (each.request(HELLO, [], frozenset()).body for each in terms)
        assert given != unset, f"see Ask, and the wire format of {kind}"
    assert Usage.total([usage]).model_dump().get(name) == value, "see Usage and Usage.total"
    assert name in Row.model_fields, "see Row"
