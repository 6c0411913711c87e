"""What the rest of the package may ask of a sandbox."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.workspace import Workspaces


class ShortOfMemory(Fault):
    """Code ran out of memory under a `ulimit` below the limit that it was told. That is no verdict."""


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
    """Safe to share between threads. Raises `Fault` when it, not the code, is what failed.

    Only `check` and `evaluate` are public.
    """

    @property
    def kind(self) -> str:
        """`native`, `container` or `none`."""

    @property
    def workspaces(self) -> Workspaces:
        """The profile for agents and shell checks, in which processes may run."""

    def check(self, language: str = "python") -> None:
        """Prove that code runs and is confined, or raise `UsageError`."""

    def evaluate(
        self,
        code: str,
        function: str,
        argument_lists: Sequence[Sequence[object]],
        *,
        seconds: float = 1.0,
        language: str = "python",
    ) -> list[tuple[str, Any]]:
        """Call `function` on each list, within `seconds` of CPU time each.

        Returns each call's status (`ok`, `invalid`, `crash`, `timeout` or `memory`) and, if it is ok,
        its result as plain data, or else None.
        """

    def run(
        self,
        code: str,
        function: str,
        inputs: Sequence[str],
        limits: Sequence[float],
        *,
        language: str = "python",
        hash_seed: int = 0,
        batched: bool = False,
    ) -> Generator[Call, None, None]:
        """Load `code` and call `function` on each encoded argument list, within its limit of CPU seconds.

        Yields one `Call` an input, in order. Closing the generator abandons the rest.

        `batched` is for problems that do not ask for speed: the process gets inputs ahead of their turn,
        and could work ahead. Quick calls are then timed together, and share their `seconds` evenly.
        """

    def close(self) -> None:
        """End every process. Later calls raise `Fault`."""
