"""One command's suite, contestants and gate, and what they still need: settled without paying or writing."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._categories.protocol import Category
from pytest_unbenchmaxxed._config.settings import BY_NAME, Settings, having
from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._contestants.roster import enter, roster
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import FILES, SEARCH, Manifest, Seat, Slot
from pytest_unbenchmaxxed._run.answers import SavedAnswers
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.names import names_to_save
from pytest_unbenchmaxxed._run.resuming import CEILING, carried_over, command_to_save
from pytest_unbenchmaxxed._run.samples import WHOLE_FILES, enter_samples, named_samples, trials_of_samples
from pytest_unbenchmaxxed._scorecard import GateRules, Scorecard
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._sources.checkout.opening import open_repository
from pytest_unbenchmaxxed._sources.growing import grow
from pytest_unbenchmaxxed._sources.importing import import_tasks, listed_tests
from pytest_unbenchmaxxed._sources.mixing import planned_order
from pytest_unbenchmaxxed._sources.outline import Outline, Panel, SuiteTasks, fresh_manifest
from pytest_unbenchmaxxed._sources.samples import read_samples
from pytest_unbenchmaxxed._sources.teaching import Brief
from pytest_unbenchmaxxed._store import Suite

AGENT_TRIALS = 3


class Study:
    """Something beyond a plain run. A run calls these in order; each does nothing unless it is overridden."""

    def teachers(self, means: Means) -> Sequence[Model]:
        """Models that teach a new suite, beside any that the user named."""
        return ()

    def reshape(self, outline: Outline, means: Means, panel: Callable[[], Panel]) -> None:
        """Add or remove slots. `panel` makes the choice of teachers and reviewers."""

    def fit(self, outline: Outline, means: Means, contestants: Sequence[Contestant]) -> None:
        """Change what depends on who takes the suite, or refuse them. The categories must stay."""

    def notices(self, manifest: Manifest, unwritten: Sequence[Slot]) -> Iterable[str]:
        """What the user must be told before these slots are written."""
        return ()

    def brief(self, brief: Brief, slot: Slot, tasks: SuiteTasks) -> Brief:
        """How the slot's task is to be made."""
        return brief

    def section(self, card: Scorecard, sheets: Sequence[Sheet], evidence: Evidence) -> Scorecard:
        """The scorecard with this study's findings. There is a sheet for each of its rows, in their order."""
        return card


@dataclass(frozen=True, repr=False)
class Plan:
    means: Means
    outline: Outline
    tasks: SuiteTasks
    relatives: Sequence[Suite]
    """The other suites that share its tasks."""
    contestants: Sequence[Contestant]
    """None of them when the command only generates."""
    trials: int
    """Of the contestants that are asked."""
    answers: SavedAnswers
    rules: GateRules | None
    studies: Sequence[Study]

    @property
    def settings(self) -> Settings:
        return self.means.settings

    @property
    def suite(self) -> Suite:
        return self.tasks.suite

    @property
    def manifest(self) -> Manifest:
        return self.tasks.manifest

    @property
    def stops_early(self) -> bool:
        return self.rules is not None and self.rules.stop_early

    @property
    def size_is_ceiling(self) -> bool:
        return self.stops_early or (not self.settings.generate and under_a_ceiling(self.settings, self.suite))

    def trials_of(self, contestant: int) -> int:
        given = self.contestants[contestant].given
        return len(next(iter(given.values()))) if given else self.trials

    def seats(self) -> list[Seat]:
        return [
            Seat(contestant, slot, trial)
            for slot in self.tasks.slots
            for contestant in range(len(self.contestants))
            for trial in range(1, self.trials_of(contestant) + 1)
        ]

    def save(self) -> None:
        """Puts the suite on disk. Its manifest comes last, so that it is there whole or not at all."""
        self.tasks.save_ready()
        self.outline.furnish(self.suite)
        self.answers.save_samples()
        for relative in self.relatives:
            self.suite.copy_exposure(relative)
        if self.settings.suite:
            self.answers.gather([seat for seat in self.seats() if self.tasks.has(seat.slot)])
        command = command_to_save(self.settings, self.suite, grades=bool(self.contestants))
        command |= {CEILING: "true"} if self.size_is_ceiling else {}
        if self.settings.samples and not trials_of_samples(self.settings, self.suite.command()):
            command[WHOLE_FILES] = "true"
        self.suite.save_command(command | names_to_save(self.means, self.contestants, self.suite.command()))
        if self.suite.exists():
            if len(self.manifest.slots) > len(self.suite.manifest().slots):
                self.suite.save_manifest(self.manifest)
        else:
            endpoints = {text: model.endpoint.name for text, model in self.tasks.authors.items()}
            self.suite.save_manifest(self.manifest.model_copy(update={"author_endpoints": endpoints}))


def draw_up(
    means: Means, studies: Sequence[Study] = (), weigh: Callable[[Sequence[int], int], object] | None = None
) -> Plan:
    """Raises `UsageError` for a command that cannot be carried out.

    Before any reference runs, `weigh` gets the tests that each problem lists, and its fewest answers.
    """
    settings = means.settings
    # Before the tasks, which can take minutes to read.
    files = [] if settings.generate else read_samples(settings.samples)
    if weigh and settings.tasks and settings.items == "tests":
        given = sum(trials_of_samples(settings, {}) or file.fewest for file in files)
        weigh(
            listed_tests(settings.tasks)[: settings.n], given + len(settings.models) * (settings.trials or 1)
        )
    outline = _outline(means, studies)
    categories = categories_of(outline.manifest)
    contestants = [] if settings.generate else roster(categories, means, outline.warnings.append)
    suite = means.store.suite(outline.manifest.id)
    contestants += enter_samples(files, outline, trials_of_samples(settings, suite.command()), contestants)
    for study in studies:
        study.fit(outline, means, contestants)
    trials = settings.trials or (AGENT_TRIALS if any(each.is_agent for each in contestants) else 1)
    if settings.suite and contestants and settings.models and (carried := carried_over(settings)):
        outline.notes.append(f"as before on this suite: {carried}")
    rules = _rules(means, categories, contestants) if contestants else None
    if not rules and "stop_early" in settings.typed:
        raise UsageError("--ubx-stop-early needs a gate: add --ubx-baseline MODEL or --ubx-min-score X")
    if contestants and not rules and "margin" in settings.typed:
        outline.warnings.append("no gate is set, so --ubx-margin does nothing: add --ubx-baseline MODEL")
    tasks = SuiteTasks(outline, suite, means.endpoints)
    if contestants and not (rules and rules.stop_early) and under_a_ceiling(settings, tasks.suite):
        rules = rules and replace(rules, stop_early=True)
        so = "this gate stops early too" if rules else "only the tasks that were needed before are asked"
        size = len(tasks.slots)
        outline.notes.append(f"this suite's size was a ceiling, so {so}; --ubx-n {size} asks for them all")
    relatives = means.store.relatives(outline.manifest) if settings.suite else []
    answers = SavedAnswers(tasks.suite, relatives, contestants, tasks.get, means)
    return Plan(means, outline, tasks, relatives, contestants, trials, answers, rules, studies)


def under_a_ceiling(settings: Settings, suite: Suite) -> bool:
    """Leaving out `--ubx-stop-early` in a later command must not buy what it saved."""
    return "n" not in settings.typed and CEILING in suite.command()


def categories_of(manifest: Manifest) -> list[Category]:
    return [registry.category(name) for name in dict.fromkeys(slot.category for slot in manifest.slots)]


def _outline(means: Means, studies: Sequence[Study]) -> Outline:
    settings = means.settings

    def panel() -> Panel:
        for role in ("teacher", "reviewer"):
            for text in settings.values[role]:
                if (name := settings.toml.contestant_named(text.partition("@")[0])) and (
                    model := settings.toml.contestants[name].model
                ) != text.partition("@")[0]:
                    raise UsageError(
                        f"{name} is a contestant, whose settings are not for a {role}: "
                        f"give --ubx-{role} {model or 'a model'}"
                    )
        return Panel(settings, means.endpoints, [each for study in studies for each in study.teachers(means)])

    if settings.suite:
        outline = Outline((suite := means.store.find(settings.suite)).manifest())
        if not settings.informative:
            grow(outline, suite, settings, means.sandbox)
    elif settings.repo:
        outline = open_repository(settings.repo, means, Board(partial(print, flush=True), means.budget).say)
    elif settings.tasks:
        outline = import_tasks(settings.tasks, settings, means.sandbox)
    else:
        outline = Outline(fresh_manifest(settings, panel()))
    for study in studies:
        study.reshape(outline, means, panel)
    outline.change(order=planned_order(outline.manifest))
    if settings.suite:
        outline.warnings += _ignored(settings, len(outline.manifest.slots))
    return outline


def _ignored(settings: Settings, tasks: int) -> list[str]:
    if settings.informative and "n" in settings.typed and settings.n != tasks:
        raise UsageError(f"--ubx-informative takes {tasks} tasks: leave out --ubx-n")
    flags = [BY_NAME[name].flag for name in having(shapes=True) if name in settings.typed - {"n"}]
    ignored = f"a saved suite keeps the settings it was made with, so this ignores {', '.join(flags)}"
    return [ignored] if flags else []


def _rules(
    means: Means, categories: Sequence[Category], contestants: Sequence[Contestant]
) -> GateRules | None:
    settings = means.settings
    if not settings.gated:
        return None
    if settings.metric == "solved-rate" and any(category.name == SEARCH for category in categories):
        raise UsageError(
            "nobody solves a search task in full, so the solved rate cannot judge this suite: "
            "use --ubx-metric score, or other categories"
        )
    baseline = None
    if settings.baseline:
        named = named_samples(settings.baseline, contestants)
        if not (named or settings.models):
            labels = ", ".join(each.identity.label for each in contestants)
            raise UsageError(f"the baseline {settings.baseline!r} is no contestant: name one of {labels}")
        baseline = (named or enter(settings.baseline, categories, means)).identity.id
        ids = [contestant.identity.id for contestant in contestants]
        if baseline not in ids:
            raise UsageError(f"the baseline {settings.baseline!r} is no contestant: add it to --ubx-models")
        if len(ids) == 1:
            fix = "the others send the same requests; change one" if len(settings.models) > 1 else "add one"
            flag = "--ubx-samples" if named else "--ubx-models"
            raise UsageError(f"the baseline has nothing to be compared with in {flag}: {fix}")
    return GateRules(
        baseline=baseline,
        min_score=settings.min_score,
        margin=settings.margin,
        metric=settings.metric,
        on_inconclusive=settings.on_inconclusive,
        stop_early=settings.stop_early,
    )


@dataclass(frozen=True, repr=False)
class Work:
    plan: Plan
    slots: list[Slot]
    """Tasks to write."""
    seats: list[Seat]
    """Answers to get."""
    reused: int
    """Paid answers that are saved already."""

    @property
    def contestants(self) -> list[Contestant]:
        return [self.plan.contestants[index] for index in sorted({seat.contestant for seat in self.seats})]

    @property
    def models(self) -> list[Model]:
        """Those that this run would call itself."""
        models = [model for slot in self.slots for model in self.plan.tasks.authors_of(slot)]
        models += [each.model for each in self.contestants if each.model and not each.own_login]
        return list(dict.fromkeys(models))

    def for_wave(self, wave: Collection[Seat]) -> "Work":
        numbers = {seat.slot for seat in wave}
        slots = [
            slot for slot in self.slots if slot.number in numbers and not self.plan.tasks.has(slot.number)
        ]
        return replace(self, slots=slots, seats=[seat for seat in self.seats if seat in wave])


def missing_work(plan: Plan, seats: Sequence[Seat]) -> Work:
    """Reads every saved task and answer that the run will use, so that damage shows before paying."""
    suite, tasks = plan.suite, plan.tasks
    for read in (
        suite.attempts,
        suite.misses,
        suite.privacy_relaxed,
        suite.losses,
        suite.looks,
        suite.renewals,
    ):
        read()
    # A task that was written anew would not be the one that the saved verdicts are about.
    answered = {answer.slot for result in suite.results() for answer in result.answers if answer.usage}
    wanted = {seat.slot for seat in seats} if plan.contestants else tasks.slots
    unwritten = {number for number in wanted if not tasks.has(number)}
    if lost := [number for number in unwritten if tasks.slots[number].teacher == FILES or number in answered]:
        raise UsageError(f"task {min(lost)} is missing from {suite.folder}: restore it from a backup")
    missing, reused = [], 0
    for seat in seats:
        if plan.contestants[seat.contestant].given and seat.slot not in unwritten:
            continue
        if seat.slot in unwritten or plan.settings.ask_again or not plan.answers.stands(seat):
            missing.append(seat)
        elif plan.contestants[seat.contestant].is_paid:
            reused += 1
    return Work(plan, [tasks.slots[number] for number in sorted(unwritten)], missing, reused)
