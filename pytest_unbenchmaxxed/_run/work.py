"""What a selection of answers still needs, given what is saved."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import FILES, Seat, Slot
from pytest_unbenchmaxxed._run.plan import Plan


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
        return list({model.label: model for model in models}.values())

    def for_wave(self, wave: Collection[Seat]) -> "Work":
        numbers = {seat.slot for seat in wave}
        slots = [
            slot for slot in self.slots if slot.number in numbers and not self.plan.tasks.has(slot.number)
        ]
        return replace(self, slots=slots, seats=[seat for seat in self.seats if seat in wave])


def missing_work(plan: Plan, seats: Sequence[Seat]) -> Work:
    """Reads every saved task and answer that the run will use, so that damage shows before paying."""
    suite, tasks = plan.suite, plan.tasks
    for read in (suite.attempts, suite.misses, suite.privacy_relaxed, suite.losses):
        read()
    # A task that was written anew would not be the one that the saved verdicts are about.
    answered = {answer.slot for result in suite.results() for answer in result.answers if answer.usage}
    wanted = {seat.slot for seat in seats} if plan.contestants else tasks.slots
    unwritten = {number for number in wanted if not tasks.has(number)}
    if lost := [number for number in unwritten if tasks.slots[number].teacher == FILES or number in answered]:
        raise UsageError(f"task {min(lost)} is missing from {suite.folder}: restore it from a backup")
    missing, reused = [], 0
    for seat in seats:
        if seat.slot in unwritten or plan.settings.ask_again or not plan.answers.stands(seat):
            missing.append(seat)
        elif plan.contestants[seat.contestant].model:
            reused += 1
    return Work(plan, [tasks.slots[number] for number in sorted(unwritten)], missing, reused)
