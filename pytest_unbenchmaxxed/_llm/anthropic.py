"""What is particular to Anthropic's models: the output limit and the efforts that their list gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.catalog import Catalog, meant_by
from pytest_unbenchmaxxed._llm.endpoints import DEFAULT_OUTPUT_CAP
from pytest_unbenchmaxxed._llm.request import Terms
from pytest_unbenchmaxxed._llm.wire import Ask, Count, Maybe, at
from pytest_unbenchmaxxed._records import Record

# A model that takes a budget for thinking gets this share of the output cap, as it does on OpenRouter.
_SHARES = {"minimal": 0.1, "low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.95, "max": 0.95}
_LEVELS = ("low", "medium", "high", "xhigh", "max")
_SMALLEST_BUDGET = 1024


class ListedModel(Record):
    """A model's row in the list. None where a gateway's list does not say."""

    max_tokens: Maybe[Count] = None
    efforts: Maybe[dict[str, Any]] = at("capabilities.effort")
    adapts: Maybe[bool] = at("capabilities.thinking.types.adaptive.supported")
    takes_budget: Maybe[bool] = at("capabilities.thinking.types.enabled.supported")
    can_stop_thinking: Maybe[bool] = at("capabilities.thinking.types.disabled.supported")

    @property
    def levels(self) -> list[str]:
        if self.efforts is None:
            return list(_LEVELS)
        return [n for n in _LEVELS if isinstance(each := self.efforts.get(n), dict) and each.get("supported")]


def find_model(catalog: Catalog | None, name: str) -> ListedModel:
    """An alias has no row of its own, and stands for the latest of its dated ones."""
    rows = {id.lower(): row for id, row in catalog.rows.items()} if catalog else {}
    return ListedModel.model_validate(rows.get(max(meant_by(name, rows), default=""), {}))


@dataclass(frozen=True)
class AnthropicTerms(Terms):
    """The user's options, narrowed by the model's row in the list."""

    listed: ListedModel

    @property
    def output_cap(self) -> int:
        cap = self.options.max_tokens or DEFAULT_OUTPUT_CAP
        return min(cap, self.listed.max_tokens or cap)

    @property
    def notes(self) -> tuple[str, ...]:
        budget = self._budget or 0
        applies = {
            f"@{self.model.effort} ran as a budget of {budget:,} tokens for thinking": budget,
            f"output cap lowered to {self.output_cap:,} tokens": self._cap_is_lowered,
        }
        return tuple(note for note, holds in applies.items() if holds)

    def check_options(self, needs_tools: bool) -> Iterator[str]:
        name, effort, levels = self.model.name, self.model.effort, self.listed.levels
        if effort == "none" and self.listed.can_stop_thinking is False:
            raise UsageError(f"{name} always reasons, so @none is impossible; use @low or no effort")
        if effort not in (None, "none", *levels) and (levels or not self._budget):
            choice = f"choose from {', '.join(levels)}" if levels else "leave it out"
            raise UsageError(f"{name} lacks the effort {effort}; {choice}")
        if self._budget and self._budget >= self.output_cap:
            raise UsageError(
                f"{name} thinks for at least {_SMALLEST_BUDGET:,} tokens at @{effort}; "
                "raise its output cap above that"
            )
        if self._cap_is_lowered:
            yield f"{name} writes at most {self.output_cap} tokens, so --ubx-max-tokens is lowered for it"

    @property
    def _cap_is_lowered(self) -> bool:
        return self.output_cap < (self.options.max_tokens or 0)

    @property
    def _budget(self) -> int | None:
        """For a model that cannot decide by itself how long to think."""
        share = _SHARES.get(self.model.effort or "")
        if not share or self.listed.adapts or not self.listed.takes_budget:
            return None
        return max(_SMALLEST_BUDGET, int(share * self.output_cap))

    def _body(self, ask: Ask, refused: frozenset[str], prompt_tokens: int) -> dict[str, Any]:
        body = super()._body(ask, refused, prompt_tokens)
        # The two forms of `thinking` do not mix, so the user's own stands alone.
        if "thinking" in self.model.tuning.extra:
            body.pop("thinking", None)
        elif self._budget:
            body["thinking"] = {"type": "enabled", "budget_tokens": self._budget}
        if not self.listed.levels:
            body.pop("output_config", None)
        return body
