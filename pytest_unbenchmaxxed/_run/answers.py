"""The one place that finds a saved answer, and decides whether it stands."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import product

from pytest_unbenchmaxxed._config.settings import BY_NAME
from pytest_unbenchmaxxed._contestants.contestant import Contestant, Setup
from pytest_unbenchmaxxed._llm import SAMPLING
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import SAMPLES, Identity, Renewals, Result, Seat, Submission, Task, Usage
from pytest_unbenchmaxxed._run.names import remembered
from pytest_unbenchmaxxed._run.resuming import DEFAULT, conditions_of, value_of
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._wording import count

LONGER_TIMEOUT = "they were late, and --ubx-timeout is longer now"
LISTED_NOW = "its server did not list it then, and does now"
ASKED_AGAIN = "an earlier command had --ubx-ask-again, and did not get that far"


def answer_key(contestant_id: str, slot: int, task: Task, trial: int) -> str:
    if contestant_id.startswith(f"{SAMPLES}-"):
        return sample_key(contestant_id, slot, trial)
    return derive(contestant_id, slot, task.prompt, trial)


def sample_key(contestant_id: str, slot: int, trial: int) -> str:
    return f"{contestant_id}.{slot}-{trial}"


class SavedAnswers:
    """Those of one suite and of its `relatives`, which share its tasks."""

    def __init__(
        self,
        suite: Suite,
        relatives: Sequence[Suite],
        contestants: Sequence[Contestant],
        task: Callable[[int], Task],
        means: Means,
    ) -> None:
        self._suite = suite
        self._suites = (suite, *relatives)
        self._contestants = contestants
        self._task = task
        self._means = means
        self._former_ids = cache(self._find_former_ids)
        self._former_selves = cache(self._find_former_selves)

    def key(self, seat: Seat) -> str:
        return self._key(self._contestants[seat.contestant].identity.id, seat)

    def get(self, seat: Seat) -> Submission | None:
        if given := self._contestants[seat.contestant].given:
            return Submission(answer=given[seat.slot][seat.trial - 1])
        saved = next(
            filter(None, (suite.answer(key) for key in self._keys(seat) for suite in self._suites)), None
        )
        model = self._contestants[seat.contestant].model
        if saved and saved.usage.listed_instead and model and model.endpoint.refuses_unknown_names:
            return saved.model_copy(update={"usage": saved.usage.model_copy(update={"listed_instead": ()})})
        return saved

    def stands(self, seat: Seat) -> bool:
        saved = self.get(seat)
        return saved is not None and self._lapse(seat, saved) is None

    def ask_again(self, seats: Sequence[Seat]) -> None:
        """From now on, in any run, the answers that are saved for these seats do not stand."""
        now, before = datetime.now(UTC), self._suite.renewals()
        keys = dict.fromkeys(map(self.key, seats), now.isoformat())
        for key in keys:
            # The journal of an earlier answer's calls would repeat it.
            self._suite.abandon_journal(key)
        ids = {self._contestants[seat.contestant].identity.id: now for seat in seats}
        self.set_renewals(Renewals(answers=before.answers | keys, contestants=before.contestants | ids))

    def set_renewals(self, renewals: Renewals) -> None:
        self._suite.save_renewals(renewals)
        self.renewals = renewals

    @cached_property
    def renewals(self) -> Renewals:
        return self._suite.renewals()

    def renewal(self, seat: Seat) -> str:
        """What a new answer to this seat must carry."""
        return self.renewals.answers.get(self.key(seat), "") if self.renewals.answers else ""

    def is_outdated(self, seat: Seat, saved: Submission) -> bool:
        return self.renewal(seat) not in ("", saved.renewal)

    def renewed_since(self, contestant_id: str, then: datetime) -> bool:
        return self.renewals.contestants.get(contestant_id, then) > then

    def own_ids(self) -> dict[str, str]:
        """This run's contestants' ids, by the former ones that they stand for."""
        return {
            former: contestant.identity.id
            for index, contestant in enumerate(self._contestants)
            for former in self._former_ids(index)
        }

    def save_samples(self) -> None:
        """Keeps the answers that were made elsewhere, to be read once their file is gone."""
        for contestant in self._contestants:
            if given := contestant.given:
                who = contestant.identity.id
                keyed = {
                    sample_key(who, slot, trial): answer
                    for slot, answers in given.items()
                    for trial, answer in enumerate(answers, 1)
                }
                self._suite.save_samples(who, keyed)

    def gather(self, seats: Sequence[Seat]) -> None:
        """Put these answers under their own keys in this suite, from wherever they were found."""
        seats = [seat for seat in seats if not self._contestants[seat.contestant].given]
        for index, contestant in enumerate(self._contestants):
            own = [seat for seat in seats if seat.contestant == index]
            # Two results of one request both stay, since either may be the fuller one.
            for former in () if contestant.identity.id in self._results else self._former_ids(index):
                self._rename(former, contestant.identity, own)
        for seat in seats:
            if not self._suite.has_answer(self.key(seat)) and (saved := self.get(seat)):
                self._suite.save_answer(self.key(seat), saved)

    def warnings(self, wanted: Sequence[Seat]) -> Iterator[str]:
        """Which of these seats were paid for before, and why that answer does not stand."""
        lapsed = Counter[tuple[int, str]]()
        for seat in wanted:
            if saved := self.get(seat):
                why = self._lapse(seat, saved)
            else:
                why = next(self._other_requests(seat), None)
            if why:
                lapsed[seat.contestant, why] += 1
        for (index, why), number in lapsed.items():
            label = self._contestants[index].identity.label
            answers = count(number, "saved answer")
            yield f"{answers} of {label} cannot be reused, and will be asked and paid for again: {why}"

    def _key(self, contestant_id: str, seat: Seat) -> str:
        return answer_key(contestant_id, seat.slot, self._task(seat.slot), seat.trial)

    def _keys(self, seat: Seat) -> Iterator[str]:
        yield self.key(seat)
        yield from (self._key(former, seat) for former in self._former_ids(seat.contestant))

    def _lapse(self, seat: Seat, saved: Submission) -> str | None:
        contestant = self._contestants[seat.contestant]
        if self.is_outdated(seat, saved) and not contestant.given:
            return ASKED_AGAIN
        if why := contestant.lapse(saved):
            return why
        if saved.cut == "late" and (saved.timeout or 0) < (
            contestant.timeout or self._means.settings.timeout
        ):
            return (
                LONGER_TIMEOUT.replace("--ubx-timeout", "its timeout")
                if contestant.timeout
                else LONGER_TIMEOUT
            )
        model = contestant.model
        if saved.usage.listed_instead and model and self._means.client.lists(model):
            return LISTED_NOW
        return None

    @cached_property
    def _results(self) -> dict[str, Result]:
        return {result.contestant.id: result for result in self._suite.results()}

    @cached_property
    def _last_command(self) -> dict[str, str]:
        return self._suite.command()

    def _find_former_ids(self, index: int) -> list[str]:
        """The ids of other settings that led to the very request which this contestant sends."""
        setup = self._contestants[index].setup
        if setup is None:
            return []
        found = set(setup.ids())
        # This needs the catalog, and a regrade must need no network.
        for result in () if setup.identity.id in self._results else self._earlier(setup.identity):
            if result.contestant.id not in found and self._sent_the_same(setup, result):
                found.add(result.contestant.id)
        return sorted(found - {each.identity.id for each in self._contestants})

    def _earlier(self, who: Identity) -> list[Result]:
        return [
            result
            for result in self._results.values()
            if (result.contestant.model, result.contestant.effort, result.contestant.harness)
            == (who.model, who.effort, who.harness)
        ]

    def _sent_the_same(self, setup: Setup, earlier: Result) -> bool:
        """OpenRouter's catalog can narrow different settings to one request."""
        sent = Usage.total([answer.usage for answer in earlier.answers if answer.usage])
        asked = [conditions_of(earlier, self._suite), self._last_command]
        client = self._means.client
        return (
            setup.model.endpoint.is_openrouter
            and any(earlier.contestant.id in _under(setup, each).ids() for each in asked)
            and sent.model_dump(include=set(SAMPLING)) == client.sampling(setup.model)
        )

    def _other_requests(self, seat: Seat) -> Iterator[str]:
        """How each saved answer of this contestant to this task was asked for differently."""
        contestant = self._contestants[seat.contestant]
        for earlier in self._former_selves(seat.contestant):
            if saved := self._suite.answer(self._key(earlier.id, seat)):
                yield _difference(contestant, earlier, saved.usage)

    def _find_former_selves(self, index: int) -> list[Identity]:
        """Those outside this run that had its name, or its model and its own settings. The latest first."""
        who, setup = self._contestants[index].identity, self._contestants[index].setup
        alike = {result.contestant.id for result in self._earlier(who)}
        found = {
            each.id: each
            for each in (result.contestant for result in reversed(self._results.values()))
            if (who.stands_for and each.label == who.label)
            or (each.id in alike and each.own_settings == who.own_settings)
        }
        # An interrupted command has answers, and no result yet.
        if named := remembered(self._last_command).get(who.label.lower()):
            found.setdefault(named.id, who.model_copy(update={"id": named.id}))
        elif setup:
            interrupted = _under(setup, self._last_command).identity.id
            found.setdefault(interrupted, who.model_copy(update={"id": interrupted}))
        present = {each.identity.id for each in self._contestants}
        return [each for each in found.values() if each.id not in present]

    def _rename(self, former: str, contestant: Identity, seats: Sequence[Seat]) -> None:
        result = self._results.get(former)
        trials = max([result.trials if result else 1, *(seat.trial for seat in seats)])
        for slot, trial in product({seat.slot for seat in seats}, range(1, trials + 1)):
            task = self._task(slot)
            self._suite.rekey(
                answer_key(former, slot, task, trial), answer_key(contestant.id, slot, task, trial)
            )
        if result:
            self._suite.save_result(result.model_copy(update={"contestant": contestant}))
            self._suite.drop_result(former)


def _under(setup: Setup, settings: dict[str, str]) -> Setup:
    options = replace(setup.options, **{name: value_of(name, settings) for name in SAMPLING})
    return replace(setup, options=options)


def _difference(contestant: Contestant, earlier: Identity, sent: Usage) -> str:
    now, setup = contestant.identity, contestant.setup
    if (earlier.model, earlier.effort, earlier.harness) != (now.model, now.effort, now.harness):
        return f"they came from {earlier.stands_for or earlier.model} ({earlier.harness})"
    own = {name for name, _ in earlier.own_settings.items() ^ now.own_settings.items()} - {"timeout"}
    if own:
        return f"its {' and '.join(sorted(own)).replace('system', 'system prompt', 'system' in own)} changed"
    if setup is None:
        return "it has changed"
    if earlier.endpoint != now.endpoint:
        return f"they came from {earlier.endpoint}, not from {now.endpoint}"
    if earlier.harness_version != now.harness_version:
        return f"they came from {now.harness} {earlier.harness_version}, not {now.harness_version}"
    asked = vars(setup.options.tuned(setup.model)) | {"max_tokens": setup.output_cap}
    flags = [
        f"{BY_NAME[name].flag} {DEFAULT if then is None else str(then).removesuffix('.0')}"
        for name in SAMPLING
        if (then := getattr(sent, name)) != asked[name] and name not in now.own_settings
    ]
    if flags:
        return f"they were asked for with {' '.join(flags)}"
    if now.stands_for:
        return "its system prompt, its other settings or its endpoint have changed"
    return "they were asked for at another address, or with other provider, privacy or agent settings"
