"""What a command on a saved suite takes over from the earlier ones."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, having
from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._records import Result, Usage
from pytest_unbenchmaxxed._store import Store, Suite

CONDITIONS = having(condition=True)
"""What contestants must share to be compared. One that joins a suite takes them over."""
IN_REQUEST = tuple(name for name in CONDITIONS if name not in ("trials", "timeout"))
DEFAULT = "default"
"""As a condition's value, it declines the suite's."""


def settle(sources: Sources) -> Settings:
    """The settings of this command, with what it takes over from a saved suite.

    A bare `--ubx-suite ID` resumes that suite's last command. One that names contestants gets its conditions.
    """
    declined = {name for name in CONDITIONS if sources.flags.get(name, "").strip().lower() == DEFAULT}
    sources = replace(sources, flags=_without(sources.flags, declined))
    settings = resolve(sources)
    if not settings.suite or settings.show or settings.calibrate:
        return settings
    suite = Store(settings.private_dir).find(settings.suite)
    last = suite.command()
    changed = _changed_since(last, settings)
    if "models" in settings.typed or ("models" in changed and not settings.generate):
        conditions = _conditions_for(settings.models, suite)
        return resolve(sources, _without(conditions, declined | _changed_since(conditions, settings)))
    if "agent_login" in last and not (settings.agent_login or settings.generate):
        raise UsageError(
            "this suite's last run gave its agents a login, and without it they would be asked anew "
            f"through the paid API: add --ubx-agent-login {shlex.quote(last['agent_login'])}"
        )
    return resolve(sources, _without(last, declined | (changed & {"models", "budget"})))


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
    if grades:
        return command | _only(settings.given, contest)
    return command | _only(suite.command(), {*contest, "standing_models"})


def conditions_to_save(settings: Settings, trials: int) -> dict[str, str]:
    """For a result, so that later contestants can meet the same."""
    return _as_conditions(_standing(settings) | settings.given) | (
        {"trials": str(trials)} if trials > 1 else {}
    )


def conditions_of(result: Result, suite: Suite) -> dict[str, str]:
    if result.conditions is not None:
        return result.conditions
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
    return _without(of_last, set(values)) | known


@dataclass(frozen=True)
class _Entry:
    """An earlier contestant."""

    label: str
    conditions: dict[str, str]

    @property
    def request(self) -> list[float | None]:
        return [float(self.conditions[name]) if name in self.conditions else None for name in IN_REQUEST]


def _conditions_for(models: Sequence[str], suite: Suite) -> dict[str, str]:
    """Those under which most of these models have answered; for newcomers, those of the first model."""
    entries = [_Entry(each.contestant.label.lower(), conditions_of(each, suite)) for each in suite.results()]
    # An interrupted command has answers, and no results yet.
    last = suite.command()
    graded = {entry.label for entry in entries}
    entries += [_Entry(label, _as_conditions(last)) for label in labels_in(last) if label not in graded]
    named = {text.lower() for text in models if not text.lower().startswith("control:")}

    def fit(entry: _Entry) -> tuple[int, bool, bool, int]:
        covered = {other.label for other in entries if other.request == entry.request} & named
        is_named = entry.label in named
        fewest_trials = -int(entry.conditions.get("trials", 1)) if is_named else 0
        return len(covered), is_named, not entry.label.startswith("control:"), fewest_trials

    return max(entries, key=fit).conditions if entries else {}


def labels_in(command: Mapping[str, str]) -> list[str]:
    return command.get("models", "").lower().replace(",", " ").split()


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
