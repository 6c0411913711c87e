"""`make test` on a machine that lacks something says what to install."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import programs

TESTS = """
import pytest
from tests.support.programs import need

@pytest.fixture(scope="module")
def tool():
    need("absent")

@pytest.mark.needs("present", "absent")
def test_marked(): pass

def test_through_a_fixture(tool): pass

@pytest.mark.needs("present")
def test_present(): pass

def test_other_skip():
    pytest.skip("needs a data set")
"""


def test_a_missing_program_skips_with_its_remedy_unless_programs_are_required(pytester, monkeypatch):
    monkeypatch.setitem(programs.PROGRAMS, "present", programs.Program("true", ""))
    monkeypatch.setitem(programs.PROGRAMS, "absent", programs.Program("false", "buy one"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeini("[pytest]\nmarkers = needs")
    pytester.makepyfile(TESTS)
    lenient = pytester.runpytest_inprocess(plugins=[programs])
    lenient.assert_outcomes(passed=1, skipped=3)
    lenient.stdout.fnmatch_lines(["2 skipped for want of a working absent: buy one"])
    strict = pytester.runpytest_inprocess("--require-programs", plugins=[programs])
    strict.assert_outcomes(passed=1, skipped=1, errors=2)


@pytest.mark.needs("make")
def test_a_python_without_ensurepip_gets_the_fix_and_no_broken_environment(tmp_path, monkeypatch):
    (tmp_path / "ensurepip.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = ["make", f"PYTHON={sys.executable}", f"VENV={tmp_path}/venv", f"{tmp_path}/venv/installed"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode and "apt install python3-venv" in done.stderr
    assert not (tmp_path / "venv").exists()
