"""The plugin inside somebody else's test suite."""

import json
import socket

import pytest

import pytest_unbenchmaxxed

HOST_CONFTEST = """
import pytest

@pytest.fixture(autouse=True, scope="session", params=[1, 2])
def database():
    open("database-was-started", "w").close()

def pytest_collection_modifyitems(items):
    items.reverse()
    for item in items:
        if "host" not in item.nodeid:
            item.add_marker(pytest.mark.skip)
"""


def test_unused_it_loads_nothing_and_changes_nothing(project):
    project.write("pytest.ini", "[pytest]\nubx_models = acme/good\naddopts = --ubx-n 3")
    project.write(
        "test_host.py",
        """
import sys

def test_modules(request):
    assert not {"httpx", "pydantic", "numpy", "rich", "jinja2", "dotenv"} & set(sys.modules)
    ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_unbenchmaxxed")}
    assert ours == {"", "_options", "_plugin", "_plugin.entry", "_plugin.hookspecs"}
""",
    )
    others = ("-p", "no:html", "-p", "no:html_fixtures")
    result = project.run(*others)
    result.assert_outcomes(passed=1)
    assert "ubx" not in result.stdout.str()
    assert not (project.path / ".private").exists()


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_host_project_cannot_bend_the_run(project, workers):
    addopts = (
        "-x --lf --sw -k host -m 'not easy' --strict-markers -W error --doctest-modules --timeout 0.0001"
    )
    project.write("pytest.ini", f"[pytest]\ntestpaths = tests\nsession_timeout = 0.001\naddopts = {addopts}")
    project.write("tests/conftest.py", HOST_CONFTEST)
    project.write("tests/test_host.py", "import a_module_that_is_missing")
    failed = json.dumps({"tests/test_host.py::test_old": True})
    project.write(".pytest_cache/v/cache/lastfailed", failed)
    result = project.run(*project.tasks(2), "--ubx-models", "cog/bad,acme/good", "-n", workers)
    result.assert_outcomes(passed=12, failed=12)
    assert result.ret == 0 and not project.report["partial"]
    assert not (project.path / "database-was-started").exists()
    assert (project.path / ".pytest_cache/v/cache/lastfailed").read_text() == failed


def test_settings_come_from_native_toml_and_folders_follow_the_start(project, monkeypatch):
    project.write("pyproject.toml", '[tool.pytest]\nubx_n = 1\nubx_models = "control:reference"')
    project.write("deep/.keep", "")
    monkeypatch.chdir("deep")
    assert project.run("--ubx-difficulty", "easy", "-p", "no:xdist", "-p", "no:cacheprovider").ret == 0
    (report,) = project.path.glob("deep/reports/*.json")
    assert json.loads(report.read_text())["tasks"] == 1
    assert (project.path / "deep/.private/.gitignore").read_text() == "*\n"


def test_every_public_name_loads():
    for name in pytest_unbenchmaxxed.__all__:
        assert getattr(pytest_unbenchmaxxed, name).__name__ == name


def test_these_tests_cannot_look_up_outside_hosts():
    # Numeric only, so that no query would be sent even without the guard.
    with pytest.raises(PermissionError):
        socket.getaddrinfo("example.invalid", 443, flags=socket.AI_NUMERICHOST)
