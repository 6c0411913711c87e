"""Checks and files as text for a teacher, a reviewer or `--ubx-show`. All of it is private."""

from collections.abc import Mapping

from pytest_unbenchmaxxed._categories.repo.project import Check, Seen
from pytest_unbenchmaxxed._replies import fenced

SHOWN = 1500


def shortened(text: str, limit: int = SHOWN) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters]"


def show_files(files: Mapping[str, str], limit: int) -> str:
    return "\n\n".join(f"### {path}\n\n{fenced(shortened(text, limit))}" for path, text in files.items())


def show_check(check: Check) -> str:
    parts = {"command": check.run, "input": check.stdin, "files read": "\n".join(check.read)}
    parts |= {f"given file {path}": text for path, text in check.files.items()}
    return _listed({name: text for name, text in parts.items() if text})


def show_seen(check: Check, seen: Seen, limit: int = SHOWN) -> str:
    ending = "out of time" if seen.timed_out else str(seen.status)
    parts = {"exit status": ending, "output": seen.stdout or "(none)"} if check.run else {}
    for name, text in zip(check.read, seen.contents, strict=True):
        # An entry of a JSON object is kept in a list.
        parts[name] = "(missing)" if text is None else text[1:-1] if "#" in name else text
    return _listed(parts | ({"errors": seen.stderr[-SHOWN:]} if seen.stderr else {}), limit)


def _listed(parts: Mapping[str, str], limit: int = SHOWN) -> str:
    return "\n".join(f"  {name}:{_indented(shortened(text.rstrip(), limit))}" for name, text in parts.items())


def _indented(text: str) -> str:
    """Control characters are escaped, since an answer's output may reach a terminal."""
    lines = [
        "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
        for line in text.split("\n")
    ]
    return f" {lines[0]}" if len(lines) == 1 else "".join(f"\n    {line}" for line in lines)
