"""Everything that is checked and said before anything is paid for, such as where the tasks will go."""

import os
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import urlsplit

from pytest_unbenchmaxxed._contestants.chat import ControlContestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import BASE_URL, OPENAI_URL, Model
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
    warnings = plan.outline.warnings + _bias_warnings(work)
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


_HOSTED = {"openrouter", "openai"}
# OpenAI's own clients follow these, so people expect `openai:` to.
_OPENAI_REDIRECTS = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


def _refuse_unchosen_hosts(work: Work) -> None:
    plan = work.plan
    for slot in work.slots:
        for text in plan.tasks.authors.keys() & {slot.teacher, slot.reviewer}:
            _refuse_moved_author(plan, text)
    for model in work.models:
        _refuse_missed_gateway(plan, model)
    for contestant in work.contestants:
        if contestant.model and not contestant.own_login:
            _refuse_stray_plain_name(plan, contestant.identity.label, contestant.model)


def _announcements(work: Work) -> Iterator[str]:
    """A line for each host that will see tasks."""
    plan = work.plan
    readers: dict[str, list[str]] = defaultdict(list)
    for slot in work.slots:
        for role, model in zip(("teacher", "reviewer"), plan.tasks.authors_of(slot), strict=False):
            readers[_host(model)].append(f"the {role} {model.label}")
    for contestant in work.contestants:
        who = contestant.identity
        if contestant.own_login:
            readers[f"the service that your {who.harness} login is for"].append(who.label)
        elif contestant.model:
            readers[_host(contestant.model)].append(who.label)
    for host, labels in readers.items():
        yield f"tasks go to {host}: {', '.join(dict.fromkeys(labels))}"


def unlisted(work: Work) -> list[str]:
    """Why the answers that are still to be bought could be another model's."""
    lists = {each.identity.label: each.listed_instead(work.plan.means) for each in work.contestants}
    return [not_listed(label, listed) for label, listed in lists.items() if listed]


def _host(model: Model) -> str:
    endpoint = model.endpoint
    onward = " (OpenRouter, and the providers that it picks)" if endpoint.is_openrouter else ""
    return urlsplit(endpoint.url).netloc + onward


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


def _refuse_stray_plain_name(plan: Plan, label: str, model: Model) -> None:
    """A forgotten flag or prefix must not take a suite from the user's own servers to OpenRouter."""
    if model.endpoint.name != "openrouter" or "openrouter:" in label.lower():
        return
    seen = {name for suite in (plan.suite, *plan.relatives) for name in suite.endpoints_seen()}
    commands = [suite.command() for suite in (plan.suite, *plan.relatives)]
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
