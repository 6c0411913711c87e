"""The package as users get it: installed outside the checkout. Needs a package index."""

import json
import sys

import pytest

from tests.heavy.environments import CHECKOUT, run

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_in_an_empty_folder_and_in_a_project(tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, installed = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/pytest"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        run(pip, "install", next(tmp_path.glob("*.whl")))
    else:
        run(pip, "install", f"git+{CHECKOUT.as_uri()}")

    empty, project = tmp_path / "empty", tmp_path / "project"
    empty.mkdir()
    (project / "checks").mkdir(parents=True)
    (project / "pytest.ini").write_text("[pytest]\ntestpaths = checks\n")
    (project / "checks/test_own.py").write_text("def test_own():\n    assert 1 + 1 == 2\n")
    for folder in (empty, project):
        output = run(installed, "--ubx-models", "control:reference", "--ubx-n", "3", "-n", "2", cwd=folder)
        assert "90 passed" in output
        (report,) = folder.glob("reports/*.json")
        assert json.loads(report.read_text())["contestants"][0]["score"] == 1
    assert "1 passed" in run(installed, cwd=project)


@pytest.mark.parametrize("launcher", [("pipx", "run", "--spec"), ("uvx", "--from")], ids=lambda each: each[0])
def test_ubx_runs_with_nothing_installed(tmp_path, launcher):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "pipx", "uv")
    (tmp_path / "conftest.py").write_text("raise SystemExit('loaded')")
    homes = {name: str(tmp_path / name) for name in ("PIPX_HOME", "UV_CACHE_DIR")}
    ubx = (tmp_path / "venv/bin" / launcher[0], *launcher[1:], CHECKOUT, "--", "ubx")
    run(*ubx, "--models", "control:mutant", "--n", "2", "-n", "2", "--view", cwd=tmp_path, **homes)
    assert (
        0 < json.loads((tmp_path / "reports/latest/report.json").read_text())["contestants"][0]["score"] < 1
    )
    assert list(tmp_path.glob(".private/suites/*/view/index.html"))
