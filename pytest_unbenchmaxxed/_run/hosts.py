"""Where a run's tasks go, and whether the model that answers there is the one that was named."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from urllib.parse import urlsplit

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import ANTHROPIC_URL, BASE_URL, OPENAI_URL, Model
from pytest_unbenchmaxxed._llm.catalog import meant_by
from pytest_unbenchmaxxed._own_endpoints import unset_variables
from pytest_unbenchmaxxed._records import FUNCTION, Identity
from pytest_unbenchmaxxed._run.names import remembered
from pytest_unbenchmaxxed._run.plan import Plan, Work
from pytest_unbenchmaxxed._run.resuming import labels_in
from pytest_unbenchmaxxed._wording import not_listed

_MAKERS = {"openai": ("OpenAI", OPENAI_URL), "anthropic": ("Anthropic", ANTHROPIC_URL)}
# The makers' own clients follow these, so people expect their endpoints to.
_REDIRECTS = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
}
A_FUNCTION = "a function"
"""Stands among the endpoints that have seen a suite."""


def refuse_unchosen_hosts(work: Work) -> None:
    """Raises `UsageError` if a forgotten flag or setting seems about to send tasks somewhere new."""
    plan = work.plan
    for slot in work.slots:
        for text in plan.tasks.authors.keys() & {slot.teacher, slot.reviewer}:
            _refuse_moved_author(plan, text)
    for model in work.models:
        _refuse_missed_gateway(plan, model)
        _refuse_lost_gateway(plan, model)
        _refuse_lost_endpoint(plan, model)
        if unset := unset_variables(plan.settings, model.endpoint.name):
            raise UsageError(
                f"the headers or the query of {model.endpoint.name} need {' and '.join(unset)}: "
                "set that in the environment or in .env"
            )
    for contestant in work.contestants:
        if contestant.model and not contestant.own_login:
            _refuse_stray_plain_name(plan, contestant.identity, contestant.model)


def announcements(work: Work) -> Iterator[str]:
    """A line for each host that will see tasks."""
    plan = work.plan
    readers: dict[str, list[str]] = defaultdict(list)
    for slot in work.slots:
        for role, model in plan.tasks.roles_of(slot).items():
            readers[_host(model, plan.settings)].append(f"the {role} {model.label}")
    for contestant in work.contestants:
        who = contestant.identity
        if contestant.own_login:
            readers[f"the service that your {who.harness} login is for"].append(who.label)
        elif who.harness == FUNCTION:
            readers[f"your function {who.model}, and wherever it sends them"].append(who.label)
        elif contestant.model:
            readers[_host(contestant.model, plan.settings)].append(who.label)
    for host, labels in readers.items():
        yield f"tasks go to {host}: {', '.join(dict.fromkeys(labels))}"
    if readers and plan.manifest.origin == "repository":
        yield f"your repository's code goes to {'; '.join(readers)}: contestants may read any tracked file"


def unlisted(work: Work) -> list[str]:
    """Why the answers that are still to be bought could be another model's."""
    lists = {each.identity.label: each.listed_instead(work.plan.means) for each in work.contestants}
    doubts = [not_listed(label, listed) for label, listed in lists.items() if listed]
    return doubts + list(_namesakes(work))


def _namesakes(work: Work) -> Iterator[str]:
    """A short name is taken for a listed one, which must not be its rival's."""
    client = work.plan.means.client
    models = {
        each.identity.label: each.model
        for each in work.contestants
        if each.model and not each.own_login and not each.model.endpoint.refuses_unknown_names
    }
    for (label, one), (rival, other) in combinations(models.items(), 2):
        if one.endpoint.url == other.endpoint.url and one.name.lower() != other.name.lower():
            listed = client.listed(one)
            if len(meant := meant_by(one.name, listed)) == 1 and meant == meant_by(other.name, listed):
                yield (
                    f"the server lists one model, {min(meant)}, for both {label} and {rival}: "
                    "load both, and name each as it is listed"
                )


def _host(model: Model, settings: Settings) -> str:
    host = urlsplit(model.endpoint.url).netloc
    if not model.endpoint.is_openrouter:
        return host
    providers = f"only {', '.join(settings.provider)}" if settings.provider else "the providers that it picks"
    training = ", which may train on them" if settings.allow_data_collection else ""
    return f"{host} (OpenRouter, and {providers}{training})"


def _refuse_moved_author(plan: Plan, text: str) -> None:
    """A plain name follows `--ubx-base-url`, so a private server's work could go on at a hosted one."""
    now = plan.tasks.authors[text].endpoint.name
    if (then := plan.manifest.author_endpoints.get(text, now)) != now:
        raise UsageError(
            f"this suite was begun with {text} at {then}, and this command would ask it at {now}: "
            f"first finish it with `{plan.suite.resume_command} --ubx-generate`"
        )


def _refuse_missed_gateway(plan: Plan, model: Model) -> None:
    name = model.endpoint.name
    if name not in _MAKERS or model.endpoint.url_is_given:
        return
    maker, url = _MAKERS[name]
    for variable in _REDIRECTS[name]:
        address = plan.settings.variables.get(variable, url)
        if urlsplit(address.strip()).netloc != urlsplit(url).netloc:
            own_way = f"give its address as url under [endpoints.{name}] in ubx.toml"
            if name == "openai":
                own_way = f'pass --ubx-base-url "${variable}" and leave out `openai:`'
            raise UsageError(
                f"${variable} names another server, and {model.label} would send the tasks to "
                f"{maker} itself: to use that server, {own_way}; "
                f'to use {maker}, unset it or put url = "{url}" under [endpoints.{name}] in ubx.toml'
            )


def _refuse_lost_gateway(plan: Plan, model: Model) -> None:
    """Another shell or folder may lack the setting that put a gateway in a hosted service's place."""
    endpoint = model.endpoint
    if endpoint.is_openrouter:
        moved, setting = "OPENROUTER_BASE_URL" in plan.settings.variables, "$OPENROUTER_BASE_URL"
    else:
        moved, setting = (
            endpoint.url_is_given,
            f"its own url for {endpoint.name} (in ubx.toml or ubx_endpoints)",
        )
    if moved or endpoint.name not in ("openrouter", *_MAKERS):
        return
    if endpoint.name in _seen(plan) and not _seen_at(plan, endpoint.url):
        raise UsageError(
            f"this suite was run with {setting}, and without it {model.label} would send its tasks to "
            f"{urlsplit(endpoint.url).netloc}: set it to your server again, or to {endpoint.url} to send them"
        )


def _refuse_lost_endpoint(plan: Plan, model: Model) -> None:
    """Without its line in the ini, `lab:model` is a plain name, like `qwen3:8b`."""
    prefix, colon, _ = model.name.lower().partition(":")
    if colon and prefix in _seen(plan) and prefix not in plan.means.endpoints.names:
        raise UsageError(
            f"this suite was run with the endpoint {prefix}, which is unknown here, so {model.label} would "
            f"send tasks to {urlsplit(model.endpoint.url).netloc}: "
            f"give its url under [endpoints.{prefix}] in ubx.toml"
        )


def _seen(plan: Plan) -> set[str]:
    return {name for suite in (plan.suite, *plan.relatives) for name in suite.endpoints_seen()} - {A_FUNCTION}


def _seen_at(plan: Plan, url: str) -> set[str]:
    return {name for suite in (plan.suite, *plan.relatives) if (name := suite.seen_at(url))}


def _refuse_stray_plain_name(plan: Plan, who: Identity, model: Model) -> None:
    """A forgotten flag or prefix must not take a suite from the user's own servers to OpenRouter."""
    label, written = who.label, who.stands_for or who.label
    if model.endpoint.name != "openrouter" or "openrouter:" in written.lower():
        return
    # A maker's endpoint at another address is the user's own server.
    seen = _seen(plan) - {name for name, (_, url) in _MAKERS.items() if name in _seen_at(plan, url)}
    commands = [suite.command() for suite in (plan.suite, *plan.relatives)]
    last_url = next(filter(None, (command.get("base_url") for command in commands)), None)
    # A name may have come to stand for another model since.
    is_same = not who.stands_for or who.id in {each.id for each in remembered(commands[0]).values()}
    if not last_url and is_same and label.lower() in labels_in(commands[0]):
        return
    if last_url or BASE_URL in seen:
        earlier, own_way = "--ubx-base-url", f"add --ubx-base-url {last_url or 'URL'}"
    elif seen and "openrouter" not in seen:
        earlier, own_way = f"the endpoint {min(seen)}", f"write {_prefixed(written, model, min(seen))}"
    else:
        return
    raise UsageError(
        f"this suite was run with {earlier}, and {label} would send its tasks to OpenRouter: "
        f"to keep them on your server, {own_way}; "
        f"to send them, write {_prefixed(written, model, 'openrouter')}"
    )


def _prefixed(label: str, model: Model, endpoint: str) -> str:
    harness, name, effort = label.rpartition(model.name)
    return f"{harness}{endpoint}:{name}{effort}"
