"""Asks a reviewer model for a verdict on a task, and reads it."""

import re
from collections.abc import Callable, Mapping, Sequence

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._replies import without_thinking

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


def read_verdict(reply: str, words: Sequence[str]) -> str | None:
    """The word on the last verdict line, in any case and markup. None if it names none, or several."""
    text = re.sub(r"[*_`#>\"'\[\]{}]", "", without_thinking(reply)).upper()
    choice = rf"(?:{'|'.join(words)})\b"
    said = re.findall(r"\bVERDICT(?: IS)?[ \t]*[:=\n\u2013\u2014-]\s*(.*)", text)
    line = said[-1] if said else text.strip().rpartition("\n")[2].strip(" .")
    if not said:
        return line if line in words else None
    # "A tie is left open" is no vote for A.
    hedged = rf"\?|\s*(?:[/|,]|OR\b|AND\b)\s*{choice}"
    found = re.match(rf"(?:RESULT )?(?!A \w)({choice})(?!{hedged})", line)
    return found[1] if found else None
