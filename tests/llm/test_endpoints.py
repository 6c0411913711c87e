import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Endpoints, Prices, maker_of

LOCAL = "local url=http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    ("text", "parts", "label"),
    [
        ("a/b", ("openrouter", "a/b", None), "a/b"),
        (" a/b @ HIGH ", ("openrouter", "a/b", "high"), "a/b@high"),
        ("openrouter:a/b", ("openrouter", "a/b", None), "a/b"),
        ("qwen3:8b", ("openrouter", "qwen3:8b", None), "qwen3:8b"),
        ("x/y:free@none", ("openrouter", "x/y:free", "none"), "x/y:free@none"),
        ("Ollama:qwen3:8b@low", ("ollama", "qwen3:8b", "low"), "ollama:qwen3:8b@low"),
        ("a/b@preset/fast", ("openrouter", "a/b@preset/fast", None), "a/b@preset/fast"),
        ("local:m", ("local", "m", None), "local:m"),
        ("openrouter:local:m", ("openrouter", "local:m", None), "openrouter:local:m"),
    ],
)
def test_model_text(text, parts, label):
    model = Endpoints({}, None, [LOCAL]).model(text)
    assert (model.endpoint.name, model.name, model.effort) == parts
    assert model.label == label


@given(
    st.lists(
        st.sampled_from(["a", "/", ":", "@", " ", "high", "local", "openrouter", "base-url"]), max_size=8
    ),
    st.sampled_from([None, "http://127.0.0.1:1/v1"]),
)
def test_a_label_parses_back(pieces, base_url):
    endpoints = Endpoints({}, base_url, [LOCAL])
    try:
        model = endpoints.model("".join(pieces))
    except UsageError:
        return
    assert endpoints.model(model.label) == model


def test_a_typed_effort_beats_the_default():
    endpoints = Endpoints({}, None, [])
    assert endpoints.model("m", " LOW").effort == "low"
    assert endpoints.model("m@max", "low").effort == "max"
    with pytest.raises(UsageError, match="not an effort"):
        endpoints.model("m", "loud")


@pytest.mark.parametrize("text", ["", "@high", "ollama:", "a\nb", "base-url:m"])
def test_bad_model_text(text):
    with pytest.raises(UsageError):
        Endpoints({}, None, []).model(text)


def test_each_endpoint_has_its_own_key_and_no_repr_shows_it():
    variables = {"OPENROUTER_API_KEY": "secret-1\n", "UBX_API_KEY": "secret-2", "MINE": "secret-3"}
    endpoints = Endpoints(variables, "http://127.0.0.1:1/v1", [LOCAL + " key=$MINE"])
    models = [endpoints.model(text) for text in ("openrouter:m", "m", "local:m", "ollama:m", "openai:m")]
    assert [model.endpoint.key for model in models] == ["secret-1", "secret-2", "secret-3", None, None]
    assert "secret" not in repr(models)
    assert len(set(models)) == 5


@pytest.mark.parametrize(
    "url", ["http://localhost/v1/", " HTTP://LocalHost/v1 ", "http://localhost:80/v1/chat/completions/"]
)
def test_addresses_are_normalised(url):
    assert Endpoints({}, url, []).model("m").endpoint.url == "http://localhost/v1"


@pytest.mark.parametrize(
    "url",
    [
        "localhost:80/secret",
        "http://me:secret@localhost/v1",
        "http://localhost/v1?key=secret",
        "ftp://localhost/secret",
        "http:///secret",
        "http://localhost:secret",
        "http://localhost:99999",
        "http://local host",
    ],
)
def test_bad_addresses_are_refused_unquoted(url):
    with pytest.raises(UsageError, match="--ubx-base-url") as raised:
        Endpoints({}, url, [])
    assert "secret" not in str(raised.value)


def test_lines_give_a_kind_and_prices():
    lines = [LOCAL + " kind = llama.cpp input=1 output=2  # mine", "", "local model=big input=$3 output=4"]
    endpoint = Endpoints({}, None, lines).model("local:m").endpoint
    assert endpoint.kind == "llamacpp"
    assert endpoint.prices == {None: Prices(1e-6, 2e-6), "big": Prices(3e-6, 4e-6)}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("local", "needs url="),
        ("url=http://localhost", "start with a name"),
        ("control url=http://localhost", "start with a name"),
        (LOCAL + " sk-secret", "word 3"),
        (LOCAL + " key=sk-secret", "not a key"),
        (LOCAL + " key=OPENROUTER_API_KEY", "openrouter only"),
        (LOCAL + " kind=openrouter", "kind= must be"),
        (LOCAL + " input=1", "both input= and output="),
        (LOCAL + " input=nan output=1", "both input= and output="),
        (LOCAL + " input=-1 output=1", "both input= and output="),
        (LOCAL + " input=1 input=2", "twice"),
        ("openrouter url=http://localhost", "OPENROUTER_BASE_URL"),
        ("openrouter kind=plain", "fixed"),
    ],
)
def test_bad_lines(line, cause):
    with pytest.raises(UsageError, match=f"ubx_endpoints, line 1: .*{cause}") as raised:
        Endpoints({}, None, [line])
    assert "secret" not in str(raised.value)


def test_makers():
    groups = [
        ["anthropic/claude-x", "claude-x", "~anthropic/claude-latest", "us.anthropic.claude-x:0"],
        ["qwen3:8b", "qwen/qwen3-coder", "Qwen/QwQ-32B", "/models/Qwen2.5-7B.gguf"],
        ["openai/o3", "o3-mini", "gpt-5", "gpt-oss:20b"],
        ["deepseek/deepseek-v4", "unsloth/DeepSeek-R1-Distill-Qwen-7B"],
        ["acme/one", "acme/one:free", "acme/two"],
        ["bolt/two"],
        ["dolphin"],
        ["phi4"],
    ]
    makers = [{maker_of(name) for name in group} for group in groups]
    assert all(len(maker) == 1 for maker in makers)
    assert len(set.union(*makers)) == len(groups)


@pytest.mark.parametrize(
    ("hosts", "strict"),
    [
        ("api.groq.com api.together.xyz api.fireworks.ai router.huggingface.co openrouter.ai", True),
        ("myopenrouter.ai own.endpoints.huggingface.cloud localhost", False),
    ],
)
def test_known_hosts_are_trusted_to_refuse_unknown_names(hosts, strict):
    for host in hosts.split():
        assert Endpoints({}, f"https://{host}/v1", []).model("m").endpoint.refuses_unknown_names == strict


@pytest.mark.parametrize(("more", "rows"), [(False, 1), (True, 0)])
def test_one_page_of_a_list_of_models_is_no_list(more, rows):
    wire = Endpoints({}, None, []).model("ollama:m").endpoint.wire
    assert len(wire.models({"data": [{"id": "a"}], "has_more": more})) == rows
