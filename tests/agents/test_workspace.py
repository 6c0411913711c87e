import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytest_unbenchmaxxed
from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._sandbox import launchers
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces, to_bytes, to_text
from tests.support.agents import native_workspaces
from tests.support.workspace_checks import AnyWorkspace, ConfinedWorkspace, sh

MARKER = "planted-marker"


class TestNative(ConfinedWorkspace):
    @pytest.fixture
    def workspaces(self):
        return native_workspaces()

    def test_memory_is_capped(self, workspaces):
        with workspaces.create({}) as box:
            assert "MemoryError" in sh(box, "python3 -c 'bytes(5 << 30)'").stderr


class TestUnconfined(AnyWorkspace):
    @pytest.fixture(scope="class")
    @staticmethod
    def workspaces():
        return open_workspaces("none")


@given(
    st.lists(st.binary(max_size=4) | st.sampled_from("é\U0010ff80\U0010ffff").map(str.encode)).map(b"".join)
)
def test_any_bytes_become_text_that_can_be_saved(data):
    assert to_bytes(to_text(data).encode().decode()) == data


def plant(path, text=MARKER):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("within_system", [False, True], ids=["apart", "under-usr"])
def test_no_command_can_read_a_planted_marker(tmp_path, monkeypatch, within_system):
    native_workspaces()
    root = tmp_path / "machine"
    project, home, store = root / "project", root / "home", root / "store"
    names = (".private/suite/task.json", ".env", "source.py", "bin/neighbour", "tests/here/a")
    secrets = [plant(project / name) for name in names]
    secrets += [plant(home / name) for name in (".ssh/id", ".local/bin/neighbour", ".nvm/secret")]
    secrets += [plant(store / "task.json"), plant(root / "shared.env")]
    secrets += [plant(root / "lib/python3.12/site-packages/pytest_unbenchmaxxed/references.py")]
    (project / ".git").mkdir()
    (project / "tests/.env").symlink_to(root / "shared.env")
    # One CLI lies in the project, and its runtime and another CLI lie in HOME.
    (project / "bin/first").symlink_to(plant(project / "node_modules/first/cli", "#!/usr/bin/env runtime"))
    plant(home / ".nvm/bin/runtime", "#!/bin/sh\necho first")
    plant(home / ".local/bin/second", "#!/bin/sh\necho second")
    plant(root / "public", "visible")
    monkeypatch.chdir(project / "tests")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{project}/bin:{home}/.nvm/bin:{home}/.local/bin:{os.environ['PATH']}")
    monkeypatch.setenv("OPENROUTER_API_KEY", MARKER)
    if within_system:
        monkeypatch.setattr(launchers, "SYSTEM", (*launchers.SYSTEM, str(root)))

    with open_workspaces("native", hidden=[store]).create({}, programs=["first", "second"]) as box:
        assert sh(box, "first; second").stdout == "first\nsecond\n"
        assert sh(box, f"cat {root}/public").stdout == ("visible" if within_system else "")
        files = " ".join(map(str, [*secrets, pytest_unbenchmaxxed.__file__]))
        assert sh(box, f"cat {files}; grep -rh {MARKER} {tmp_path} /proc/*/environ").stdout == ""


def test_a_python_installed_straight_into_home_does_not_bring_home_along(monkeypatch):
    workspaces = native_workspaces()
    prefix = Path(sys.base_prefix).resolve()
    if prefix.is_relative_to("/usr") or (prefix / "conda-meta").exists():
        pytest.skip("needs a Python with a folder of its own")
    monkeypatch.setenv("HOME", str(prefix))
    with workspaces.create({}) as box:
        done = sh(box, f"python3 -c 'import ssl' && ls {prefix} && find {prefix}/lib/*/site-packages -type f")
    assert done.stdout.split() == ["bin", "lib"]


def test_without_bubblewrap_or_an_engine_the_fixes_are_named(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(UsageError, match=r"install bubblewrap.*start no-such-engine") as caught:
        open_workspaces("auto", engine="no-such-engine").check()
    assert "\n" not in str(caught.value)


def fake_program(folder, monkeypatch, name, script):
    plant(folder / name, f"#!/bin/sh\n{script}\n")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("switch", "fix"),
    [
        ("1", "profile bwrap {folder}/bwrap flags=(unconfined) {{ userns, }}"),
        ("0", "user.max_user_namespaces"),
    ],
)
def test_a_bubblewrap_without_user_namespaces_is_quoted_with_the_fix(tmp_path, monkeypatch, switch, fix):
    refusal = "bwrap: setting up uid map: Permission denied"
    fake_program(tmp_path, monkeypatch, "bwrap", f"echo '{refusal}' >&2; exit 1")
    monkeypatch.setattr(launchers, "APPARMOR_SWITCH", plant(tmp_path / "switch", f"{switch}\n"))
    with pytest.raises(UsageError, match=refusal) as caught:
        open_workspaces("native").check()
    assert fix.format(folder=tmp_path) in str(caught.value)
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    assert fix.format(folder="/usr/bin") in manual


def test_a_sandbox_that_does_not_confine_is_refused(tmp_path, monkeypatch):
    run_only_python = f'until [ "$1" = {launchers.PYTHON} ] && [ "$2" = -I ]; do shift; done; exec "$@"'
    fake_program(tmp_path, monkeypatch, "bwrap", run_only_python)
    with pytest.raises(UsageError, match="commands are not confined"):
        open_workspaces("native").check()


@pytest.mark.needs("bubblewrap")
def test_a_pytest_that_does_not_load_is_quoted_and_bubblewrap_is_not_blamed(monkeypatch):
    monkeypatch.setattr(launchers, "PYTEST_MODULES", ("pytest",))
    with pytest.raises(UsageError, match=r"pytest does not run inside .*No module named '_pytest'") as caught:
        open_workspaces("native").check()
    assert "bubblewrap" not in str(caught.value)


def test_a_machine_with_no_room_for_a_thread_is_a_fault_that_names_the_limit(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    workspaces = open_workspaces("none")
    with workspaces.create({}) as box:
        port = box.listen(lambda connection: connection.close())
        monkeypatch.setattr(threading.Thread, "start", refuse)
        with pytest.raises(Fault, match="ulimit -v"):
            sh(box, f"echo > /dev/tcp/127.0.0.1/{port}; sleep 600")
    with pytest.raises(Fault, match="ulimit -v"), workspaces.create({}):
        pass


def test_closing_ends_open_workspaces_and_refuses_new_ones():
    workspaces = open_workspaces("none")
    with workspaces.create({}) as box:
        workspaces.close()
        with pytest.raises(Fault):
            box.read()
    assert not Path(box.home).exists()
    with pytest.raises(Halt), workspaces.create({}):
        pass


@pytest.mark.parametrize("kind", ["native", "none"])
def test_nothing_outlives_a_killed_pytest(kind):
    native_workspaces()
    seconds = f"600.{os.getpid()}"
    script = f"""from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
with open_workspaces({kind!r}).create({{}}) as box: box.run(["sleep", {seconds!r}], timeout=600)"""

    def wait_until(sleeping):
        for _ in range(3000):
            if (f"sleep\0{seconds}\0".encode() in command_lines()) == sleeping:
                return True
            time.sleep(0.05)
        return False

    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            assert wait_until(sleeping=True)
        finally:
            parent.kill()
    assert wait_until(sleeping=False)


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            yield path.read_bytes()
