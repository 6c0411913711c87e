"""`python -m pytest` in a process of its own, forked from one that has done the imports.

Importing is over half of a small run's time, and the tests make hundreds of runs. `Project.start` and xdist's
workers still start from nothing, so a fault in the order of imports does not go unseen.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

PRELOADED = (
    "pytest_unbenchmaxxed._plugin.start",
    "httpcore",
    "anyio",
    "pytest_html.plugin",
    "pytest_metadata.plugin",
    "pytest_timeout",
    "xdist.plugin",
    "xdist.dsession",
    "xdist.looponfail",
)


def run_pytest(*arguments):
    """As `pytester.runpytest_subprocess`."""
    # Python reads these only as it starts.
    at_start = tuple(
        sorted(each for each in os.environ.items() if each[0].startswith(("PYTHON", "LC_", "LANG")))
    )
    template, began = _template(at_start), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        order = {"arguments": [*map(str, arguments)], "environment": {**os.environ}, "cwd": os.getcwd()}
        try:
            print(json.dumps(order | {"output": folder}), file=template.stdin, flush=True)
            status = int(template.stdout.readline())
        except BaseException:
            _end(template)
            _template.cache_clear()
            raise
        out, err = (Path(folder, name).read_text(encoding="utf-8") for name in ("1", "2"))
    print(out, end="")
    print(err, end="", file=sys.stderr)
    with suppress(ValueError):
        status = pytest.ExitCode(status)
    return pytest.RunResult(status, out.splitlines(), err.splitlines(), time.monotonic() - began)


@functools.cache
def _template(at_start):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    template = subprocess.Popen([sys.executable, "-P", __file__], start_new_session=True, **pipes)
    atexit.register(_end, template)
    return template


def _end(template):
    if template.poll() is None:
        with template:
            os.killpg(template.pid, signal.SIGKILL)


def _subclasses(base):
    return [found for each in base.__subclasses__() for found in (each, *_subclasses(each))]


def _serve():
    """Returns only in a child, with its order."""
    for name in PRELOADED:
        with suppress(ModuleNotFoundError):
            importlib.import_module(name)
    # pytest warns of a plugin that is imported before it could rewrite its assertions.
    for name, module in list(sys.modules.items()):
        if name.startswith(("pytest_", "xdist", "anyio")):
            module.__doc__ = "PYTEST_DONT_REWRITE"
    for model in _subclasses(sys.modules["pydantic"].BaseModel):
        if model.__module__.startswith("pytest_unbenchmaxxed"):
            model.model_rebuild(raise_errors=False)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_pytest(order):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(Path(order["output"], str(descriptor)), os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["environment"])
    sys.path.insert(0, order["cwd"])
    sys.argv[1:] = order["arguments"]
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        # As Python ends, but without freeing the objects, which would copy every page of the template.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code or 0)


if __name__ == "__main__":
    _become_pytest(_serve())
