"""Finds Node: on the host, where a version manager's shim needs the user's environment, or in the image."""

import subprocess

_OLDEST = 18
_ASK = r"[process.versions.node, process.execPath, ...process.report.getReport().sharedObjects].join('\n')"
MISSING = f"Node {_OLDEST} or later was not found"


def find() -> list[str]:
    """The real binary and then its libraries, or nothing."""
    try:
        answer = subprocess.run(
            ["node", "-p", _ASK], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
        version, *paths = answer.stdout.splitlines()
        is_recent = int(version.partition(".")[0]) >= _OLDEST
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return []
    return [path for path in paths if path.startswith("/")] if is_recent else []
