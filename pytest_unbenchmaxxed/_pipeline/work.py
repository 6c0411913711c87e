"""What a selection of answers still needs, given what is saved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._contestants.contestant import Contestant
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.answers import Seat
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._records import FILES, Slot


@dataclass
class Work:
    slots: list[Slot] = field(default_factory=list)
    """Tasks to write."""
    seats: dict[int, list[Seat]] = field(default_factory=lambda: defaultdict(list))
    """Answers to get, by slot."""
    reused: int = 0
    """Paid answers that are saved already."""

    def all_seats(self) -> list[Seat]:
        return [seat for seats in self.seats.values() for seat in seats]

    def contestants(self, run: Run) -> list[Contestant]:
        return [run.contestants[index] for index in sorted({seat.contestant for seat in self.all_seats()})]

    def models(self, run: Run) -> list[Model]:
        models = [model for slot in self.slots for model in run.authors_of(slot)]
        models += [each.model for each in self.contestants(run) if each.model and not each.own_login]
        return list({model.label: model for model in models}.values())


def missing_work(run: Run, seats: Sequence[Seat]) -> Work:
    """Reads every saved task and answer that the run will use, so that damage shows before paying."""
    work = Work()
    for read in (run.suite.attempts, run.suite.misses, run.suite.privacy_relaxed):
        read()
    # A task that was written anew would not be the one that the saved verdicts are about.
    answered = {answer.slot for result in run.suite.results() for answer in result.answers if answer.usage}
    wanted = sorted({seat.slot for seat in seats}) if run.contestants else list(run.slots)
    unwritten = {number for number in wanted if not run.has_task(number)}
    if lost := [number for number in unwritten if run.slots[number].teacher == FILES or number in answered]:
        raise UsageError(f"task {min(lost)} is missing from {run.suite.folder}: restore it from a backup")
    work.slots = [run.slots[number] for number in sorted(unwritten)]
    for seat in seats:
        asked = seat.slot in unwritten or run.settings.ask_again
        if asked or not run.answers.stands(seat):
            work.seats[seat.slot].append(seat)
        elif run.contestants[seat.contestant].model:
            work.reused += 1
    return work
