"""The GitHub action's main step: turns its inputs into a `ubx` command, and becomes that command."""

import os
import re
import shlex
import sys
from pathlib import Path

from pytest_unbenchmaxxed._plugin.command import NOT_RESUMED, without_flags
from pytest_unbenchmaxxed._plugin.ubx import translated
from pytest_unbenchmaxxed._store import Store

SECONDS_TO_WIND_UP = 120


def command(inputs: dict[str, str]) -> list[str]:
    """Raises `ValueError` for an input that cannot be used."""
    folder, baseline = Path(inputs["FOLDER"]), inputs["BASELINE"]
    if not inputs["CANDIDATES"]:
        raise ValueError("candidates is empty: name the model that would replace the baseline")
    if not re.fullmatch(r"\d+(\.\d+)?", inputs["MINUTES"]) or not float(inputs["MINUTES"]):
        raise ValueError("timeout-minutes must be a number above 0")
    try:
        arguments = list(translated(shlex.split(inputs["ARGS"])))
    except ValueError:
        raise ValueError("args has a quote that is not closed, or ends with a backslash") from None
    flags = {argument.partition("=")[0] for argument in arguments}
    if not baseline and "--ubx-min-score" not in flags:
        raise ValueError("with no gate the job could only pass: give a baseline, or --min-score in args")
    if flags & {"--ubx-private-dir", "--ubx-report-dir", "--ubx-suite"}:
        raise ValueError("the action chooses --private-dir, --report-dir and --suite: take them out of args")
    settings = {
        "models": ",".join(filter(None, [baseline, *re.split(r"[,\s]+", inputs["CANDIDATES"])])),
        "baseline": baseline,
        "budget": inputs["BUDGET"],
        "private-dir": folder / ".private",
        "report-dir": folder / "reports",
    }
    if Store(folder / ".private").suites():
        # The suite remembers its contestants, and a function that is named again is asked again.
        del settings["models"]
        arguments = ["--suite=latest", *without_flags(arguments, (*NOT_RESUMED, "models", "samples"))]
    # A composite action's steps cannot have a time limit of their own.
    limit = ["timeout", "--foreground", "--preserve-status", f"--kill-after={SECONDS_TO_WIND_UP}"]
    ubx = [sys.executable, "-P", "-m", "pytest_unbenchmaxxed._plugin.ubx"]
    own = [f"--{name}={value}" for name, value in settings.items() if value]
    return [*limit, f"{inputs['MINUTES']}m", *ubx, *own, *arguments]


if __name__ == "__main__":
    names = ("BASELINE", "CANDIDATES", "BUDGET", "ARGS", "MINUTES", "FOLDER")
    try:
        line = command({name: os.environ.pop(f"GATE_{name}").strip() for name in names})
    except ValueError as error:
        print(f"::error::{error}")
        sys.exit(4)
    os.execvp(line[0], line)
