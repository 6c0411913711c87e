"""The `ubx` command: pytest with this plugin, and none of a project's own pytest set-up."""

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._config.ini import files_near
from pytest_unbenchmaxxed._config.settings import FLAGS
from pytest_unbenchmaxxed._plugin.arguments import UNPARSED

SHORT = {option.flag.replace("--ubx-", "--"): option for option in FLAGS}
HELP = """\
Examples:
  ubx --models control:reference,control:mutant --n 12    a free first run
  ubx --models a,b@high --n 12 --budget 5                 compare two models
  ubx --models old,new --baseline old --n 200             gate an upgrade
  ubx --suite latest                                      resume the last run
  ubx --suite latest --view                               read the answers

Grades models and coding agents on newly invented tasks, by running their code.

  --models A,B     who answers: OpenRouter's names, with $OPENROUTER_API_KEY
  --base-url URL   ask this OpenAI-compatible server instead
  --n N            how many tasks (12)
  --category A,B   kinds of task (python); --list categories names them
  --tasks PATH     your own tasks, HumanEval or MBPP
  --baseline A     exit with 0 only if the others are shown to keep up with A
  --budget USD     a hard cap on spending
  --dry-run        print the cost, and stop
  --help-all       every flag

Settings also come from the environment, .env and ubx.toml. No conftest.py,
pytest ini or other plugin is loaded. Other arguments, like -k, go to pytest.
Reports go to reports/. Tasks stay in .private/: never publish that."""

_PYTEST_COMMAND = re.compile(r"\bpytest(?= --ubx-)")
_LONG_FLAG = re.compile(r"(?<![\w/-])--ubx-(?=[a-z])")


def main() -> int:
    typed = sys.argv[1:]
    arguments = list(translated(typed))
    if not typed or {"-h", "--help"} & set(arguments):
        print(HELP)
    elif "--help-all" in arguments:
        print(*_all_flags(), sep="\n")
    elif {"-V", "--version"} & set(arguments):
        print(f"ubx {version('pytest-unbenchmaxxed')}")
    else:
        return _run(arguments)
    return 0


def translated(arguments: Sequence[str]) -> Iterator[str]:
    """As pytest takes them. A value is joined to its flag, so that pytest never takes it for a path."""
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if not (option := SHORT.get(flag.replace("--ubx-", "--", 1))):
            yield argument
        elif option.metavar and not equals:
            value = next(remaining, "")
            yield from (option.flag, value) if value.startswith("--") else (f"{option.flag}={value}",)
        else:
            yield option.flag + equals + value


def _run(arguments: list[str]) -> int:
    # Through the environment, so that workers get it too and printed commands do not show it.
    apart = ["-c", os.devnull, f"--rootdir={Path.cwd()}", "--noconftest", "--no-header", "--assert=plain"]
    plugins = ["-p", "unbenchmaxxed", "-p", "xdist", "-p", "timeout"]
    os.environ.pop("PYTEST_PLUGINS", None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["PYTEST_ADDOPTS"] = shlex.join([*apart, *plugins, "--capture=no"])
    for stream in (sys.stdout, sys.stderr):
        vars(stream)["write"] = partial(_in_our_spelling, stream.write)
    return pytest.main(arguments, plugins=[_Checks()])


def _in_our_spelling(write: Callable[[str], int], text: str) -> int:
    """Whoever came through pipx or uvx has no `pytest` to type, so every message's commands are respelt."""
    write(
        _LONG_FLAG.sub("--", _PYTEST_COMMAND.sub("ubx", text)).replace("`pytest --help`", "`ubx --help-all`")
    )
    return len(text)


class _Checks:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, parser: pytest.Parser, args: list[str]
    ) -> Iterator[None]:
        early_config.stash[UNPARSED] = True
        known, unknown = parser.parse_known_and_unknown_args(args)
        for flag in (argument.partition("=")[0] for argument in unknown if argument.startswith("-")):
            close = get_close_matches(flag.replace("--ubx-", "--"), SHORT, n=1, cutoff=0.7)
            guess = f"did you mean {close[0]}? " if close else ""
            raise pytest.UsageError(f"there is no flag {flag!r}: {guess}`ubx --help-all` lists all")
        # pytest would run the project's own tests.
        if not any(getattr(known, option.key) for option in FLAGS):
            raise pytest.UsageError("nobody to grade: add --models a,b; `ubx --help` has examples")
        if known.inifilename == os.devnull:
            for unread in _left_unread():
                print(f"ubx: warning: this command does not read {unread}", file=sys.stderr)
        yield


def _left_unread() -> Iterator[str]:
    """A budget, an address or a gate that the project has set up for the pytest form."""
    for file in files_near(Path.cwd(), None):
        if file.stem != "ubx" and (keys := re.findall(r"(?m)^ubx_\w+(?= *[=:])", _text_of(file))):
            yield f"{', '.join(keys)} in {file}: put such settings in ubx.toml, or add -c FILE"
    for file in (Path("conftest.py"), Path("tests/conftest.py")):
        if "def pytest_ubx_gate" in _text_of(file):
            yield f"pytest_ubx_gate in {file}: use the pytest form, or name its module with -p"


def _text_of(file: Path) -> str:
    return file.read_text(errors="replace") if os.path.isfile(file) and os.access(file, os.R_OK) else ""


def _all_flags() -> Iterator[str]:
    for flag, option in SHORT.items():
        summary = _LONG_FLAG.sub("--", option.summary)
        yield textwrap.fill(
            summary,
            79,
            initial_indent=f"  {flag} {option.metavar or ''} ".ljust(28),
            subsequent_indent=" " * 28,
        )


if __name__ == "__main__":
    sys.exit(main())
