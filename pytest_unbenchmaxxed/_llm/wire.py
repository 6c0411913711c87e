"""The JSON that servers send. What decides a verdict is strict; an odd value elsewhere reads as unknown."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from pytest_unbenchmaxxed._records import Record


def _none_if_invalid(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


T = TypeVar("T")
Maybe = Annotated[T | None, WrapValidator(_none_if_invalid)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Availability(Record):
    code: Maybe[str] = None
    retryable: Maybe[bool] = None
    retry_after: Maybe[Amount] = None


class ErrorMetadata(Record):
    error_type: Maybe[str] = None
    flagged_input: Maybe[str] = None


class Error(Record):
    code: Maybe[int | str] = None
    http_status: Maybe[int] = None
    message: Maybe[str] = None
    type: Maybe[str] = None
    error_type: Maybe[str] = None
    param: Maybe[str] = None
    metadata: Maybe[ErrorMetadata] = None
    availability: Maybe[Availability] = None

    @property
    def kinds(self) -> set[object]:
        """Every typed name that the error goes by."""
        nested = (self.metadata and self.metadata.error_type, self.availability and self.availability.code)
        return {self.code, self.type, self.error_type, *nested}


class FunctionDelta(Record):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class ToolCallDelta(Record):
    index: int | None = None
    id: str | None = None
    function: FunctionDelta | None = None
    extra_content: Maybe[dict[str, Any]] = None
    """Gemini's thought signature, which the next turn must carry."""


class Part(Record):
    type: str = "text"
    text: str = ""


class Delta(Record):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: Maybe[str] = None
    reasoning_content: Maybe[str] = None
    reasoning_details: Maybe[list[dict[str, Any]]] = None
    tool_calls: list[ToolCallDelta] | None = None


class Choice(Record):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    error: Error | str | None = None


class CostDetails(Record):
    upstream_inference_cost: Maybe[Amount] = None


class Bill(Record):
    prompt_tokens: Maybe[Count] = None
    completion_tokens: Maybe[Count] = None
    cost: Maybe[Amount] = None
    is_byok: Maybe[bool] = None
    cost_details: Maybe[CostDetails] = None


class Route(Record):
    provider: str
    selected: bool = False


class Routes(Record):
    available: list[Route] = Field(default_factory=list)


class Routing(Record):
    endpoints: Routes


class Chunk(Record):
    """One event of a stream, or a whole reply from a server that does not stream."""

    model: Maybe[str] = None
    provider: Maybe[str] = None
    choices: list[Choice] | None = None
    usage: Maybe[Bill] = None
    error: Error | str | None = None
    openrouter_metadata: Maybe[Routing] = None

    @model_validator(mode="before")
    @classmethod
    def _wrap_bare_error(cls, event: Any) -> Any:
        """Older vLLM sends the error itself as the event."""
        is_bare = isinstance(event, dict) and event.get("object") == "error" and not event.get("error")
        return {"error": event} if is_bare else event
