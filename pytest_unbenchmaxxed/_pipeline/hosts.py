"""Where a run's tasks go. They go only where the user sent them, and the run says so first."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import urlsplit

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import BASE_URL, OPENAI_URL, Model
from pytest_unbenchmaxxed._pipeline.resuming import labels_in
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._pipeline.work import Work
from pytest_unbenchmaxxed._report.wording import not_listed

_HOSTED = {"openrouter", "openai"}
# OpenAI's own clients follow these, so people expect `openai:` to.
_OPENAI_REDIRECTS = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


def refuse_unchosen_hosts(run: Run, work: Work) -> None:
    for slot in work.slots:
        for text in run.authors.keys() & {slot.teacher, slot.reviewer}:
            _refuse_moved_author(run, text)
    for model in work.models(run):
        _refuse_missed_gateway(run, model)
    for contestant in work.contestants(run):
        if contestant.model and not contestant.own_login:
            _refuse_stray_plain_name(run, contestant.identity.label, contestant.model)


def announcements(run: Run, work: Work) -> Iterator[str]:
    """A line for each host that will see tasks."""
    readers: dict[str, list[str]] = defaultdict(list)
    for slot in work.slots:
        for role, model in zip(("teacher", "reviewer"), run.authors_of(slot), strict=False):
            readers[_host(model)].append(f"the {role} {model.label}")
    for contestant in work.contestants(run):
        who = contestant.identity
        if contestant.own_login:
            readers[f"the service that your {who.harness} login is for"].append(who.label)
        elif contestant.model:
            readers[_host(contestant.model)].append(who.label)
    for host, labels in readers.items():
        yield f"tasks go to {host}: {', '.join(dict.fromkeys(labels))}"


def unlisted(run: Run, work: Work) -> Iterator[str]:
    """Why the answers that are still to be bought could be another model's."""
    for contestant in work.contestants(run):
        if contestant.model and (listed := run.listed_instead(contestant)):
            yield not_listed(contestant.identity.label, listed)


def _host(model: Model) -> str:
    endpoint = model.endpoint
    onward = " (OpenRouter, and the providers that it picks)" if endpoint.dialect == "openrouter" else ""
    return urlsplit(endpoint.url).netloc + onward


def _refuse_moved_author(run: Run, text: str) -> None:
    """A plain name follows `--ubx-base-url`, so a private server's work could go on at a hosted one."""
    now = run.authors[text].endpoint.name
    if (then := run.manifest.author_endpoints.get(text, now)) != now:
        raise UsageError(
            f"this suite was begun with {text} at {then}, and this command would ask it at {now}: "
            f"first finish it with `{run.suite.resume_command} --ubx-generate`"
        )


def _refuse_missed_gateway(run: Run, model: Model) -> None:
    if (model.endpoint.name, model.endpoint.url) != ("openai", OPENAI_URL) or model.endpoint.url_is_given:
        return
    for variable in _OPENAI_REDIRECTS:
        address = run.settings.variables.get(variable, OPENAI_URL)
        if urlsplit(address.strip()).netloc != urlsplit(OPENAI_URL).netloc:
            raise UsageError(
                f"${variable} names another server, and {model.label} would send the tasks to OpenAI itself: "
                f'to use that server, pass --ubx-base-url "${variable}" and leave out `openai:`; '
                f"to use OpenAI, unset it or add the line `openai url={OPENAI_URL}` to ubx_endpoints"
            )


def _refuse_stray_plain_name(run: Run, label: str, model: Model) -> None:
    """A forgotten flag or prefix must not take a suite from the user's own servers to OpenRouter."""
    if model.endpoint.name != "openrouter" or "openrouter:" in label.lower():
        return
    seen = {name for suite in run.suite_and_relatives for name in suite.endpoints_seen()}
    commands = [suite.command() for suite in run.suite_and_relatives]
    last_url = next(filter(None, (command.get("base_url") for command in commands)), None)
    if not last_url and label.lower() in labels_in(commands[0]):
        return
    if last_url or BASE_URL in seen:
        earlier, own_way = "--ubx-base-url", f"add --ubx-base-url {last_url or 'URL'}"
    elif seen and not seen & _HOSTED:
        earlier, own_way = f"the endpoint {min(seen)}", f"write {_prefixed(label, model, min(seen))}"
    else:
        return
    raise UsageError(
        f"this suite was run with {earlier}, and {label} would send its tasks to OpenRouter: "
        f"to keep them on your server, {own_way}; to send them, write {_prefixed(label, model, 'openrouter')}"
    )


def _prefixed(label: str, model: Model, endpoint: str) -> str:
    harness, name, effort = label.rpartition(model.name)
    return f"{harness}{endpoint}:{name}{effort}"
