"""What a command on a saved suite takes over from the earlier ones."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, having
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import FUNCTION, SAMPLES, Result, Usage
from pytest_unbenchmaxxed._run.names import follow_renamings, refuse_lost_names, renamings
from pytest_unbenchmaxxed._store import Store, Suite

CONDITIONS = having(condition=True)
"""What contestants must share to be compared. One that joins a suite takes them over."""
PIN = {"provider", "standing_provider"}
IN_REQUEST = tuple(name for name in CONDITIONS if name not in ("trials", "timeout", *PIN))
CEILING = "ceiling"
"""In a saved command, it says that the suite's size was only the most that a gate might need."""
DEFAULT = "default"
"""As a condition's value, it declines the suite's."""


def settle(sources: Sources) -> Settings:
    """The settings of this command, with what it takes over from a saved suite.

    A bare `--ubx-suite ID` resumes that suite's last command. One that names contestants gets its conditions.
    """
    declined = {name for name in CONDITIONS if sources.flags.get(name, "").strip().lower() == DEFAULT}
    sources = replace(sources, flags=_without(sources.flags, declined))
    settings = resolve(sources)
    if not settings.suite or settings.show or settings.calibrate or settings.view:
        return settings
    store = Store(settings.private_dir)
    suite = store.find(settings.suite)
    last = follow_renamings(suite.command(), settings)
    changed = _changed_since(last, settings)
    if settings.typed & {"models", "samples"} or ("models" in changed and not settings.generate):
        refuse_lost_names(last, settings)
        return resolve(sources, _conditions_for(settings, declined, suite, store.relatives(suite.manifest())))
    if "agent_login" in last and not (settings.agent_login or settings.generate):
        raise UsageError(
            "this suite's last run gave its agents a login, and without it they would be asked anew "
            f"through the paid API: add --ubx-agent-login {shlex.quote(last['agent_login'])}"
        )
    if "standing_base_url" in last and "base_url" in changed - settings.typed:
        _refuse_former_server(last, settings)
    settings = resolve(sources, _without(last, declined | (changed & {"models", "budget"})))
    refuse_lost_names(last, settings)
    return settings


def _refuse_former_server(last: Mapping[str, str], settings: Settings) -> None:
    """It would get the tasks, and the key that is meant for the new one."""
    if (former := last.get("base_url", settings.base_url)) != settings.base_url:
        raise UsageError(
            f"UBX_BASE_URL or ubx_base_url has changed since this suite's last run, which used {former}: "
            "add --ubx-base-url with that address to go on there, or with the new one to ask and pay anew"
        )


def carried_over(settings: Settings) -> str:
    """The conditions in force that this command did not ask for, as flags."""
    unasked = {
        name: settings.given[name] for name in CONDITIONS if name in settings.given.keys() - settings.typed
    }
    return " ".join(
        f"{BY_NAME[name].flag} {text}" for name, text in unasked.items() if text != settings.standing[name]
    )


def command_to_save(settings: Settings, suite: Suite, *, grades: bool) -> dict[str, str]:
    """What a bare `--ubx-suite` resumes. A command that only generates leaves the contest and its gate be."""
    contest = {*having(resumed="contest"), *having(resumed="gate")}
    command = _standing(settings) | _only(settings.given, set(having(resumed="calls")))
    command["sitting"] = settings.sitting
    if grades:
        # A suite may be resumed from another folder.
        files = {"samples": ",".join(map(str, settings.samples))} if settings.samples else {}
        return command | _only(settings.given, contest) | files
    return command | _only(suite.command(), {*contest, "standing_models"})


def conditions_to_save(settings: Settings, trials: int) -> dict[str, str]:
    """For a result, so that later contestants can meet the same."""
    return _as_conditions(_standing(settings) | settings.given) | (
        {"trials": str(trials)} if trials > 1 else {}
    )


def conditions_of(result: Result, suite: Suite) -> dict[str, str]:
    if result.conditions is not None:
        return result.conditions | _pin_of(result)
    # Release 0.1 saved none, but its usage says what was sent, and its last command what was asked for.
    sent = Usage.total([answer.usage for answer in result.answers if answer.usage])
    last = suite.command()
    of_last = _as_conditions(last) if result.contestant.label.lower() in labels_in(last) else {}
    # On OpenRouter a cap is always sent, whether or not it was asked for.
    asked_cap = result.contestant.endpoint != "openrouter" or of_last.get("max_tokens") == str(
        sent.max_tokens
    )
    values = {
        "temperature": sent.temperature,
        "max_tokens": sent.max_tokens if asked_cap else None,
        "trials": result.trials if result.trials > 1 else None,
    }
    known = {name: str(value) for name, value in values.items() if value is not None}
    return _without(of_last, {*values, "provider"}) | known | _pin_of(result)


def _pin_of(result: Result) -> dict[str, str]:
    """Release 0.1 kept it in a note only."""
    pin = re.search("^provider pinned to (.*)", "\n".join(result.contestant.notes), re.MULTILINE)
    return {"provider": pin[1].replace(" ", "")} if pin else {}


@dataclass(frozen=True)
class _Entry:
    """An earlier contestant."""

    name: str
    conditions: dict[str, str]
    routed: bool
    """Whether a provider pin applied to it."""


class _Fit(NamedTuple):
    """How well an entry's conditions suit a command. More is better, and earlier fields count first."""

    models_reused: int
    is_named: bool
    few_unasked_settings: int
    few_trials: int


def _graded(suite: Suite) -> Iterator[_Entry]:
    for result in suite.results():
        if (who := result.contestant).harness not in ("control", FUNCTION, SAMPLES):
            yield _Entry(_name(who.label), conditions_of(result, suite), who.endpoint == "openrouter")


def _conditions_for(
    settings: Settings, declined: set[str], suite: Suite, relatives: Sequence[Suite]
) -> dict[str, str]:
    """Those under which most of these models have answered; for newcomers, those of the first model."""
    graded = list(_graded(suite))
    for relative in relatives:
        with suppress(UsageError):  # Another suite's damage need not stop this one.
            graded += _graded(relative)
    # An interrupted command has answers, and no results yet.
    last, unrouted = suite.command(), {entry.name for entry in graded if not entry.routed}
    entries = graded + [
        _Entry(name, _as_conditions(last), name not in unrouted)
        for name in map(_name, labels_in(last))
        if not name.startswith("control:")
    ]
    renamed = renamings(last, settings)
    entries = [replace(entry, name=renamed.get(entry.name, entry.name).lower()) for entry in entries]
    named = {_name(text) for text in settings.models if not text.lower().startswith("control:")}

    def taken(conditions: dict[str, str]) -> dict[str, str]:
        return _without(conditions, declined | _changed_since(conditions, settings))

    def reused(conditions: dict[str, str]) -> list[_Entry]:
        request = _request(settings.given | _without(taken(conditions), set(settings.typed)))
        return [entry for entry in entries if entry.name in named and _request(entry.conditions) == request]

    def fit(entry: _Entry) -> _Fit:
        covered, is_named = {each.name for each in reused(entry.conditions)}, entry.name in named
        unasked = [name for name in IN_REQUEST if name in entry.conditions and name not in settings.given]
        return _Fit(
            models_reused=len(covered),
            is_named=is_named,
            # Of two ways in which all have answered, the command means the one that it spells out.
            few_unasked_settings=-len(unasked) if covered == named else 0,
            few_trials=-int(entry.conditions.get("trials", 1)) if is_named else 0,
        )

    conditions = max(entries, key=fit).conditions if entries else _as_conditions(last)
    if pinnable := [entry for entry in reused(conditions) if entry.routed]:
        pinned = _commonest_pin(pinnable)
    elif "provider" in last:
        pinned = last
    else:
        # A forgotten pin would open the tasks to every provider, so the latest choice holds.
        pinned = next((entry.conditions for entry in reversed(graded) if entry.routed), {})
    return taken(_without(conditions, PIN) | _only(pinned, PIN))


def _commonest_pin(entries: Sequence[_Entry]) -> dict[str, str]:
    def fit(entry: _Entry) -> tuple[int, bool]:
        pin = entry.conditions.get("provider")
        return len({each.name for each in entries if each.conditions.get("provider") == pin}), pin is None

    return max(entries, key=fit).conditions


def _request(conditions: Mapping[str, str]) -> list[object]:
    return [value_of(name, conditions) for name in IN_REQUEST]


def value_of(name: str, saved: Mapping[str, str]) -> Any:
    """A setting's value under saved conditions, or in a saved command."""
    if not (text := saved.get(name, BY_NAME[name].default)):
        return None
    # Release 0.1 also took a whole number such as `4000.000`.
    return BY_NAME[name].read(re.sub(r"\.0+$", ".0", text.strip()))


def _name(label: str) -> str:
    """Without a prefix that a plain name may stand for."""
    return re.sub(r"(^|(?<=:))(openrouter|base-url):", "", label.lower())


def labels_in(command: Mapping[str, str]) -> list[str]:
    """The list may be written as an array. It is not checked, since release 0.1 took any name."""
    return re.findall(r"""[^\s,"'\[\]]+""", command.get("models", "").lower())


def _standing(settings: Settings) -> dict[str, str]:
    return {f"standing_{name}": text for name, text in settings.standing.items()}


def _changed_since(saved: Mapping[str, str], settings: Settings) -> set[str]:
    """What was put in the environment or the ini since then is the user's later word."""
    return {
        name for name, text in settings.standing.items() if text not in ("", saved.get(f"standing_{name}"))
    }


def _as_conditions(command: Mapping[str, str]) -> dict[str, str]:
    return _only(command, {*CONDITIONS, *(f"standing_{name}" for name in CONDITIONS)})


def _only(settings: Mapping[str, str], names: set[str]) -> dict[str, str]:
    return {name: text for name, text in settings.items() if name in names}


def _without(settings: Mapping[str, str], names: set[str]) -> dict[str, str]:
    return _only(settings, settings.keys() - names)
