"""What the rest of the package may ask of a sandbox."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._sandbox.workspace import Workspaces


@dataclass(frozen=True, slots=True)
class Call:
    """How one call of untrusted code ended. `invalid` means that it returned something that is no value."""

    status: Literal["ok", "invalid", "crash", "timeout", "memory"]
    seconds: float
    """CPU time, measured from outside the process."""
    value: str = field(default="", repr=False)
    """The result as `_values.encode` writes it. Untrusted: it may not decode."""
    detail: str = field(default="", repr=False)
    """The exception's type, message and line, shortened. Private."""


class Sandbox(Protocol):
    """Safe to share between threads. Raises `Fault` when it, not the code, is what failed."""

    @property
    def kind(self) -> str: ...

    @property
    def workspaces(self) -> "Workspaces":
        """The profile for agents and shell checks, in which processes may run."""

    def check(self, language: str = "python") -> None:
        """Prove that code runs and is confined, or raise `UsageError`."""

    def run(
        self,
        code: str,
        function: str,
        inputs: Sequence[str],
        limits: Sequence[float],
        *,
        language: str = "python",
        hash_seed: int = 0,
    ) -> Generator[Call, None, None]:
        """Load `code` and call `function` on each encoded argument list, within its limit of CPU seconds.

        Yields one `Call` an input, in order. Closing the generator abandons the rest.
        """

    def close(self) -> None: ...
