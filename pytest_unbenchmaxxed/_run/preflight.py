"""Everything that is checked and said before anything is paid for, such as where the tasks will go."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from urllib.parse import urlsplit

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._contestants.chat import ControlContestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import BASE_URL, OPENAI_URL, Model
from pytest_unbenchmaxxed._llm.catalog import meant_by
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.estimate import dollars, estimate
from pytest_unbenchmaxxed._run.plan import Plan, categories_of
from pytest_unbenchmaxxed._run.resuming import labels_in
from pytest_unbenchmaxxed._run.work import Work
from pytest_unbenchmaxxed._scoring.gate import too_few_tasks
from pytest_unbenchmaxxed._wording import count, not_listed


def preflight(work: Work, board: Board) -> None:
    """Raises `UsageError` unless the settings, the sandbox and the models are known to work."""
    plan = work.plan
    _refuse_unchosen_hosts(work)
    _check_report_dir(plan)
    _require_controls(work)
    plan.means.sandbox.check()
    for category in categories_of(plan.manifest):
        category.check(plan.means.sandbox)
    for contestant in work.contestants:
        contestant.check()
    warnings = plan.outline.warnings + _bias_warnings(work) + list(_blank_settings(work))
    independent = len({slot.unit for slot in plan.manifest.slots})
    if plan.rules and (hopeless := too_few_tasks(independent, plan.rules)):
        warnings.append(hopeless)
    if plan.means.sandbox.kind == "none":
        warnings.append("--ubx-sandbox none: model-written code runs unconfined, with your rights")
    for line in _announcements(work):
        board.say(line)
    if not plan.settings.ask_again:
        warnings += plan.answers.warnings([seat for seat in work.seats if plan.tasks.has(seat.slot)])
    if models := work.models:
        with_tools = [
            each.model
            for each in plan.contestants
            if each.model and any(map(each.uses_tools, categories_of(plan.manifest)))
        ]
        warnings += plan.means.client.check(models, need_tools=with_tools)
    for warning in warnings:
        board.warn(warning)
    notices = (line for study in plan.studies for line in study.notices(plan.manifest, work.slots))
    for line in (*plan.outline.notes, *notices):
        board.say(line)
    if work.reused:
        board.say(f"reused {count(work.reused, 'saved answer')}; --ubx-ask-again asks anew")
    expected, budget = estimate(work), plan.settings.budget
    for line in expected.lines:
        board.say(line)
    if budget is not None and expected.cost > budget:
        board.warn(
            f"the estimate of {dollars(expected.cost)} is above the budget of ${budget:g}: the run will stop "
            "there, incomplete, and can be resumed; or raise --ubx-budget, or lower --ubx-n"
        )


def _check_report_dir(plan: Plan) -> None:
    folder = plan.settings.report_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if plan.contestants and not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UsageError(f"cannot write reports to {folder}: name another --ubx-report-dir")


def _blank_settings(work: Work) -> Iterator[str]:
    """CI leaves a variable empty when nobody set it. That may pass, unless privacy or the gate goes too."""
    plan = work.plan
    routed = [model for model in work.models if model.endpoint.is_openrouter]
    ungated = "no gate would judge this run" if plan.contestants and not plan.rules else ""
    harms = {
        "base_url": "the tasks would go to OpenRouter" if routed else "",
        "provider": "any provider could get the tasks" if routed else "",
        "baseline": ungated,
        "min_score": ungated,
    }
    for name, origin in plan.settings.blank.items():
        if harm := harms.get(name):
            raise UsageError(f"{origin} is empty, so {harm}: give it a value, or unset it")
        if name == "budget" and work.models:
            yield f"{origin} is empty, so nothing caps what this run spends"


def _require_controls(work: Work) -> None:
    """Their faults would leave a run incomplete for good, after the other contestants were paid for."""
    tasks = work.plan.tasks
    for seat in work.seats:
        control = work.plan.contestants[seat.contestant]
        if (
            isinstance(control, ControlContestant)
            and tasks.has(seat.slot)
            and not tasks.category(seat.slot).has_control(control.name, tasks.get(seat.slot))
        ):
            raise UsageError(
                f"{control.identity.label} needs a solution for t{seat.slot:02}: add one for each task to "
                "the pack as solutions/CATEGORY/ID.sh, or take that control out of --ubx-models"
            )


def _bias_warnings(work: Work) -> list[str]:
    plan = work.plan
    warnings = []
    for slot in work.slots:
        if (
            slot.reviewer
            and plan.tasks.authors[slot.reviewer].maker == plan.tasks.authors[slot.teacher].maker
        ):
            warnings.append(
                f"the reviewer {slot.reviewer} is of the same family as the teacher {slot.teacher}, "
                "and may share its blind spots: name another with --ubx-reviewer"
            )
    teachers = {slot.teacher for slot in plan.manifest.slots}
    for contestant in plan.contestants if plan.rules else ():
        for text, author in plan.tasks.authors.items():
            if contestant.identity.family == author.maker:
                warnings.append(
                    f"{contestant.identity.label} is of the same family as the "
                    f"{'teacher' if text in teachers else 'reviewer'} {text}, which may tilt the gate"
                )
    return list(dict.fromkeys(warnings))


# OpenAI's own clients follow these, so people expect `openai:` to.
_OPENAI_REDIRECTS = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


def _refuse_unchosen_hosts(work: Work) -> None:
    plan = work.plan
    for slot in work.slots:
        for text in plan.tasks.authors.keys() & {slot.teacher, slot.reviewer}:
            _refuse_moved_author(plan, text)
    for model in work.models:
        _refuse_missed_gateway(plan, model)
        _refuse_lost_gateway(plan, model)
        _refuse_lost_endpoint(plan, model)
    for contestant in work.contestants:
        if contestant.model and not contestant.own_login:
            _refuse_stray_plain_name(plan, contestant.identity.label, contestant.model)


def _announcements(work: Work) -> Iterator[str]:
    """A line for each host that will see tasks."""
    plan = work.plan
    readers: dict[str, list[str]] = defaultdict(list)
    for slot in work.slots:
        for role, model in zip(("teacher", "reviewer"), plan.tasks.authors_of(slot), strict=False):
            readers[_host(model, plan.settings)].append(f"the {role} {model.label}")
    for contestant in work.contestants:
        who = contestant.identity
        if contestant.own_login:
            readers[f"the service that your {who.harness} login is for"].append(who.label)
        elif contestant.model:
            readers[_host(contestant.model, plan.settings)].append(who.label)
    for host, labels in readers.items():
        yield f"tasks go to {host}: {', '.join(dict.fromkeys(labels))}"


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
    if (model.endpoint.name, model.endpoint.url) != ("openai", OPENAI_URL) or model.endpoint.url_is_given:
        return
    for variable in _OPENAI_REDIRECTS:
        address = plan.settings.variables.get(variable, OPENAI_URL)
        if urlsplit(address.strip()).netloc != urlsplit(OPENAI_URL).netloc:
            raise UsageError(
                f"${variable} names another server, and {model.label} would send the tasks to OpenAI itself: "
                f'to use that server, pass --ubx-base-url "${variable}" and leave out `openai:`; '
                f"to use OpenAI, unset it or add the line `openai url={OPENAI_URL}` to ubx_endpoints"
            )


def _refuse_lost_gateway(plan: Plan, model: Model) -> None:
    """Another shell or folder may lack the setting that put a gateway in a hosted service's place."""
    endpoint = model.endpoint
    if endpoint.is_openrouter:
        moved, setting = "OPENROUTER_BASE_URL" in plan.settings.variables, "$OPENROUTER_BASE_URL"
    else:
        moved, setting = endpoint.url_is_given, "`openai url=URL` in ubx_endpoints"
    if moved or endpoint.name not in ("openrouter", "openai"):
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
            f"send tasks to {urlsplit(model.endpoint.url).netloc}: add `{prefix} url=URL` to ubx_endpoints"
        )


def _seen(plan: Plan) -> set[str]:
    return {name for suite in (plan.suite, *plan.relatives) for name in suite.endpoints_seen()}


def _seen_at(plan: Plan, url: str) -> set[str]:
    return {name for suite in (plan.suite, *plan.relatives) if (name := suite.seen_at(url))}


def _refuse_stray_plain_name(plan: Plan, label: str, model: Model) -> None:
    """A forgotten flag or prefix must not take a suite from the user's own servers to OpenRouter."""
    if model.endpoint.name != "openrouter" or "openrouter:" in label.lower():
        return
    # An `openai` at another address is the user's own server.
    seen = _seen(plan) - (_seen_at(plan, OPENAI_URL) & {"openai"})
    commands = [suite.command() for suite in (plan.suite, *plan.relatives)]
    last_url = next(filter(None, (command.get("base_url") for command in commands)), None)
    if not last_url and label.lower() in labels_in(commands[0]):
        return
    if last_url or BASE_URL in seen:
        earlier, own_way = "--ubx-base-url", f"add --ubx-base-url {last_url or 'URL'}"
    elif seen and "openrouter" not in seen:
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
