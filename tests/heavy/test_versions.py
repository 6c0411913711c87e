"""The built package on each supported Python, Node and pytest, in conda-forge's builds.

`make test-versions CELLS="oldest newest"` chooses cells, and `TESTS=tests` runs the whole suite in each.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib

import pytest

from tests.heavy.environments import CHECKOUT, conda_forge, run
from tests.support.model_server import ModelServer
from tests.support.scripted import CATALOG

pytestmark = [pytest.mark.heavy, pytest.mark.needs("bubblewrap", "git"), pytest.mark.timeout(3600)]

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OLDEST_ALLOWED = [requirement.replace(">=", "==") for requirement in PROJECT["dependencies"]]
# What conda-forge installs, and what pip is held to. All else is the newest that fits.
CELLS = {
    "oldest": (["python=3.11", "nodejs=20"], OLDEST_ALLOWED),
    "py312": (["python=3.12", "nodejs=22"], ["pytest==8.4.*"]),
    "py313": (["python=3.13", "nodejs=24"], ["pytest==9.0.*"]),
    "py314": (["python=3.14", "nodejs=24"], ["pytest==9.1.*"]),
    "newest": (["python", "nodejs"], []),
}
# What depends most on the interpreter, on Node, and on pytest's and xdist's private parts.
TELLING_TESTS = """
    tests/sandbox tests/test_values.py tests/agents/test_workspace.py::TestNative
    tests/plugin/test_host_project.py tests/plugin/test_remote_workers.py
"""
TEST_TOOLS = set(PROJECT["optional-dependencies"]["dev"]) - {"import-linter", "mypy", "ruff"}
CATEGORIES = list(PROJECT["entry-points"]["pytest_unbenchmaxxed.categories"])


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=os.environ.get("CELLS", "").split() or CELLS)
def cell(request, wheel, tmp_path_factory):
    """Runs a command with the cell's programs first on the PATH."""
    packages, pins = CELLS[request.param]
    prefix = conda_forge(tmp_path_factory.mktemp(request.param) / "env", *packages, "pip")

    def in_cell(*command, cwd=None):
        return run(*command, cwd=cwd, PATH=f"{prefix}/bin{os.pathsep}{os.environ['PATH']}")

    in_cell("python", "-m", "pip", "install", "--no-compile", wheel, *TEST_TOOLS, *pins)
    print("", *(in_cell(name, "--version").strip() for name in ("python", "node", "pytest")), sep=" | ")
    yield in_cell
    shutil.rmtree(prefix)


def test_the_demo_grades_every_category(cell, tmp_path):
    flags = ["--ubx-models", "control:reference,control:mutant", "--ubx-teacher", "builtin", "-n", "2"]
    flags += ["--ubx-category", ",".join(CATEGORIES), f"--ubx-n={len(CATEGORIES)}", "--ubx-seed=versions"]
    cell("pytest", *flags, cwd=tmp_path)
    (report,) = tmp_path.glob("reports/*.json")
    rows = {row["label"]: row for row in json.loads(report.read_text())["contestants"]}
    scores = {name: part["score"] for name, part in rows["control:reference"]["by_category"].items()}
    assert scores == dict.fromkeys(CATEGORIES, 1)
    assert 0 < rows["control:mutant"]["score"] < 1


def test_the_readmes_real_run_works_against_a_loopback_server(cell, tmp_path):
    (line,) = re.findall(r"^\$ (pytest .*MODEL_A.*)", (CHECKOUT / "README.md").read_text(), re.MULTILINE)
    command = shlex.split(line.replace("MODEL_A", "acme/good").replace("MODEL_B", "bolt/good"), comments=True)
    with ModelServer(lambda request: "```python\ndef solve(*a): pass\n```", CATALOG, key="key") as server:
        (tmp_path / ".env").write_text(f"OPENROUTER_BASE_URL={server.url}\nOPENROUTER_API_KEY=key\n")
        cell(*command, cwd=tmp_path)
    (path,) = tmp_path.glob("reports/*.json")
    report = json.loads(path.read_text())
    assert report["complete"] and len(server.requests) == 2 * report["tasks"]
    assert report["cost_usd"] == pytest.approx(server.billed)


def test_the_tests_pass(cell, tmp_path):
    # Without the package's source, so that the tests meet the installed one.
    left_out = shutil.ignore_patterns("pytest_unbenchmaxxed", ".*", "__pycache__")
    shutil.copytree(CHECKOUT, tmp_path / "checkout", ignore=left_out)
    shutil.copy(CHECKOUT / ".env.example", tmp_path / "checkout")
    tests = (os.environ.get("TESTS") or TELLING_TESTS).split()
    output = cell("pytest", "-q", "--require-programs", *tests, cwd=tmp_path / "checkout")
    print(output.splitlines()[-1])
