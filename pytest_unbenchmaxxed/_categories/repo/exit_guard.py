"""Keeps an answer's code from ending a pack's tests early with success.

It is copied into the check's Python, which loads it on start and as a pytest plugin. It uses the standard
library alone, runs on Python 3.8, and does nothing in a process that is not a test.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import importlib.machinery
import os
import sys
from types import ModuleType, TracebackType
from typing import Any, NoReturn

ANSWERED = {os.path.realpath(path) for path in os.environ.get("UBX_ANSWERED", "").split("\n") if path}
TESTS = {os.path.realpath(path) for path in os.environ.get("UBX_TESTS", "").split("\n") if path}

_PROCESS = os.getpid()
_exit = os._exit
_exec_module = importlib.machinery.SourceFileLoader.exec_module


def _fail() -> NoReturn:
    os.write(2, b"The answer's code ended or skipped the tests.\n")
    _exit(1)


def _passes_through_answer(traceback: TracebackType | None) -> bool:
    while traceback:
        if os.path.realpath(traceback.tb_frame.f_code.co_filename) in ANSWERED:
            return True
        traceback = traceback.tb_next
    return False


def _guarded_exit(status: int) -> NoReturn:
    caller = os.path.realpath(sys._getframe(1).f_code.co_filename)
    if status % 256 == 0 and os.getpid() == _PROCESS and caller in ANSWERED:
        _fail()
    _exit(status)


def _guarded_import(self: importlib.machinery.SourceFileLoader, module: ModuleType) -> None:
    try:
        _exec_module(self, module)
    except SystemExit as ending:
        if ending.code or os.path.realpath(self.path) not in ANSWERED:
            raise
        raise ImportError("the answer's code exits when it is imported") from ending


def _run_test_script(event: str, arguments: tuple[Any, ...]) -> None:
    """Runs the script in Python's place: nothing else is told where a `SystemExit` came from."""
    if event != "cpython.run_file":
        return
    scope = vars(sys.modules["__main__"])
    scope["__file__"] = arguments[0]
    with open(arguments[0], "rb") as file:
        code = compile(file.read(), arguments[0], "exec", dont_inherit=True)
    try:
        exec(code, scope)
    except SystemExit as ending:
        if not ending.code and _passes_through_answer(ending.__traceback__):
            _fail()
        raise
    raise SystemExit


def pytest_keyboard_interrupt(excinfo: Any) -> None:
    if _passes_through_answer(excinfo.tb):
        _fail()


def pytest_runtest_makereport(call: Any) -> None:
    raised = call.excinfo
    if raised and raised.typename in ("Skipped", "SkipTest", "XFailed") and _passes_through_answer(raised.tb):
        _fail()


def pytest_collectreport(report: Any) -> None:
    if report.skipped and os.path.realpath(report.longrepr[0]) in ANSWERED:
        _fail()


def install() -> None:
    program = sys.argv[0]
    is_script = os.path.realpath(program) in TESTS
    is_runner = os.path.basename(program) == "pytest" or (
        program == "-m" and not {"pytest", "unittest"}.isdisjoint(getattr(sys, "orig_argv", ["pytest"]))
    )
    if is_script:
        sys.addaudithook(_run_test_script)
    if is_script or is_runner or program in ("-c", "-", ""):
        os._exit = _guarded_exit
        importlib.machinery.SourceFileLoader.exec_module = _guarded_import  # type: ignore[method-assign, assignment]
