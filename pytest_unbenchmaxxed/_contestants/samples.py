"""A file of samples as a contestant."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_unbenchmaxxed._contestants.contestant import Contestant, Question
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import SAMPLES, Answer, Identity, Submission
from pytest_unbenchmaxxed._seeds import derive


class Samples(Contestant):
    """Its id covers its answers, so a file that has changed is another contestant."""

    def __init__(
        self, path: Path, label: str, answers: Mapping[int, Sequence[Answer]], *, public: bool
    ) -> None:
        self.path = path
        self.given = answers
        content = [(slot, [(each.sample, each.text) for each in answers[slot]]) for slot in answers]
        self.identity = Identity(
            id=f"{SAMPLES}-{derive(label, content)[:16]}",
            label=label,
            model=label,
            effort="unknown",
            harness=SAMPLES,
            harness_version="1",
            tool_access="unknown",
            notes=("evalplus's time limits",) if public else (),
        )

    def answer(self, question: Question) -> Submission:
        raise Fault("a file of samples cannot answer a new task")
