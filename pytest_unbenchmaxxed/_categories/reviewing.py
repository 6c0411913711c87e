"""Asks a reviewer model for a verdict on a task, and reads it."""

from collections.abc import Callable, Mapping, Sequence

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._replies import read_verdict, without_thinking

_FEEDBACK = 3000
_REMINDER = "Keep your reply short. Its last line must be `VERDICT:` followed by exactly one of:"


def ask_verdict(
    ask: Callable[[str], str], prompt: str, approvals: Sequence[str], objections: Mapping[str, str]
) -> tuple[str, str]:
    """One of `approvals`, with the reviewer's reasons. An objection rejects the task for its reason."""
    words = [*approvals, *objections]
    for reminder in ("", f"\n\n{_REMINDER} {', '.join(words)}."):
        reply = ask(prompt + reminder)
        verdict = read_verdict(reply, words)
        reasons = without_thinking(reply).strip()[-_FEEDBACK:]
        if verdict and verdict in objections:
            raise Rejected(objections[verdict], f"A reviewer wrote:\n\n{reasons}")
        if verdict:
            return verdict, reasons
    raise Rejected("reviewer gave no verdict", "The reviewer reached no verdict. Make the spec plainer.")
