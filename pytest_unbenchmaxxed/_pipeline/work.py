"""What a selection of answers still needs, given what is saved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.run import Run, Seat
from pytest_unbenchmaxxed._records import FILES, Slot, Submission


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

    def models(self, run: Run) -> list[Model]:
        models = [model for slot in self.slots for model in run.authors_of(slot)]
        asked = sorted({seat.contestant for seat in self.all_seats()})
        contestants = [run.contestants[index] for index in asked]
        models += [each.model for each in contestants if each.model and not each.own_login]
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
    for slot in work.slots:
        _refuse_moved_authors(run, slot)
    for seat in seats:
        asked = seat.slot in unwritten or run.settings.ask_again
        if asked or not _stands(run.saved_answer(seat), run.settings.timeout):
            work.seats[seat.slot].append(seat)
        elif run.contestants[seat.contestant].model:
            work.reused += 1
    return work


def _refuse_moved_authors(run: Run, slot: Slot) -> None:
    """A plain name follows `--ubx-base-url`, so a private server's work could go on at a hosted one."""
    for text in run.authors.keys() & {slot.teacher, slot.reviewer}:
        now = run.authors[text].endpoint.name
        if (then := run.manifest.author_endpoints.get(text, now)) != now:
            raise UsageError(
                f"this suite was begun with {text} at {then}, and this command would ask it at {now}: "
                f"first finish it with `{run.suite.resume_command} --ubx-generate`"
            )


def _stands(saved: Submission | None, timeout: float) -> bool:
    """Being late says nothing about a longer time limit."""
    return saved is not None and not (saved.cut == "late" and (saved.timeout or 0) < timeout)
