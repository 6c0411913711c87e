"""The settings that all of a run's calls share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RequestOptions:
    max_tokens: int | None = None
    temperature: float | None = None
    timeout: float = 300.0
    """Seconds allowed for the first token, and again from there to the last."""
    retries: int = 4
    allow_data_collection: bool = False
    provider: tuple[str, ...] = ()
    """The only OpenRouter providers that may answer, in order of preference."""
