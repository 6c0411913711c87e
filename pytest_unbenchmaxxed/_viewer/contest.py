"""Who is shown, who the baseline is, and what the suite's report says of them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._records import FUNCTION, SAMPLES, Result
from pytest_unbenchmaxxed._run.lookups import chosen_results
from pytest_unbenchmaxxed._scorecard import Row, Scorecard
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._wording import short_id


@dataclass(frozen=True, repr=False)
class Contest:
    results: list[Result]
    card: Scorecard | None
    """The report, if it is at hand and is about these very results."""
    command: dict[str, str]

    @classmethod
    def of(cls, suite: Suite, settings: Settings) -> Self:
        results = suite.results()
        try:
            card = Scorecard.model_validate_json((settings.report_dir / f"{suite.id}.json").read_bytes())
        except (OSError, ValidationError):
            card = None
        saved = {(result.contestant.id, result.finished) for result in results}
        if card and saved != {(row.id, row.graded_at) for row in card.contestants}:
            card = None
        return cls(
            chosen_results(results, settings) if settings.only_views else results, card, suite.command()
        )

    @property
    def all_or_nothing(self) -> bool:
        """Tasks are lost and won by the measure that the gate used."""
        return self.command.get("metric", "").lower() == "solved-rate"

    def overview(self) -> dict[str, Any]:
        rows = {row.id: row for row in self.card.contestants} if self.card else {}
        uses = Counter(result.contestant.label for result in self.results)
        contestants = [
            self._contestant(result, rows.get(result.contestant.id), uses[result.contestant.label] > 1)
            for result in self.results
        ]
        gate = self.card.gate if self.card else None
        named = (gate and gate.baseline) or self.command.get("baseline", "").strip()
        # Results come oldest first, so of namesakes this is the latest.
        places = {result.contestant.label.lower(): place for place, result in enumerate(self.results)}
        return {
            "contestants": contestants,
            "baseline": places.get(named.lower()),
            "allOrNothing": self.all_or_nothing,
            "gate": gate and {"verdict": gate.verdict, "sentence": gate.sentence},
        }

    def _contestant(self, result: Result, row: Row | None, has_namesake: bool) -> dict[str, Any]:
        who = result.contestant
        label = f"{who.label} ({short_id(who.id)})" if has_namesake else who.label
        is_plain = who.harness in ("api", "control", FUNCTION, SAMPLES)
        setup = filter(None, [who.stands_for, not is_plain and f"{who.harness} {who.harness_version}"])
        shown = {"id": who.id, "label": label, "notes": [*setup, *who.notes], "earlier": False}
        if row is None:
            return shown
        score, interval = (
            (row.solved_rate, row.solved_rate_ci) if self.all_or_nothing else (row.score, row.ci)
        )
        return shown | {"label": row.label, "earlier": not row.this_run, "score": score, "interval": interval}
