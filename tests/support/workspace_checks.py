"""What holds for a workspace however it is confined. A subclass provides the `workspaces` fixture."""

import socket

import pytest

from pytest_unbenchmaxxed import Answer
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES


def sh(box, script, **options):
    return box.run(["bash", "-lc", script], **{"timeout": 60} | options)


class AnyWorkspace:
    def test_a_command_gets_its_input_and_gives_its_output(self, workspaces, monkeypatch):
        monkeypatch.setenv("OUTSIDE", "secret")
        with workspaces.create({"a/b.txt": "café\r\n"}) as box:
            done = sh(box, "cat a/b.txt -; echo $X$OUTSIDE >&2; exit 3", stdin="naïve", env={"X": "1"})
            missing = box.run(["no-such-program"], timeout=5)
        assert (done.status, done.stdout, done.stderr, done.timed_out) == (3, "café\r\nnaïve", "1\n", False)
        assert missing.status == 127
        assert "café" not in repr(done)

    def test_pytest_works_without_this_package(self, workspaces):
        test = "import pytest\ndef test():\n    with pytest.raises(ImportError): import pytest_unbenchmaxxed"
        with workspaces.create({"test_it.py": test}) as box:
            assert "1 passed" in sh(box, "PYTHONPATH=. pytest && python3 -c 'import sqlite3'").stdout
            assert box.read() == {"test_it.py": test}

    def test_bytes_and_modes_survive_saving_and_a_new_workspace(self, workspaces):
        make = r"printf '\xff\0\xf4\x8f\xbf\xbf' > $'bin\xfe'; echo 'echo ran' > run; chmod +x run"
        with workspaces.create({}) as box:
            before = sh(box, f"{make}; touch ~/old; cksum *").stdout
            saved = Answer(files=box.read()).model_dump_json()
        files = Answer.model_validate_json(saved).files
        assert files[EXECUTABLES] == "run"
        with workspaces.create(files) as box:
            assert sh(box, "[ ! -e ~/old ] && cksum * && ./run").stdout == before + "ran\n"

    def test_only_regular_files_come_back(self, workspaces):
        script = """mkdir -p .git env/lib shut; touch .git/x env/pyvenv.cfg env/lib/x; echo kept > shut/file
            ln -s ~/.profile link; ln -s /usr folder; mkfifo pipe; chmod 0 shut/file shut"""
        with workspaces.create({}) as box:
            assert sh(box, script).status == 0
            assert box.read() == {"shut/file": "kept\n"}

    def test_writing_replaces_what_is_in_the_way(self, workspaces):
        files = {"link": "1", "folder/x": "2", "was-folder": "3", "was-file/x": "4"}
        with workspaces.create({"was-folder/x": "", "was-file": ""}) as box:
            sh(box, "echo old > ~/target; ln -s ~/target link; ln -s ~ folder")
            box.write(files)
            assert box.read() == files
            assert sh(box, "cat ~/target; ls ~").stdout == "old\ntarget\n"
            for name in ("../x", "/x", "a/../../x", "", "."):
                with pytest.raises(ValueError, match="leaves the workspace"):
                    box.write({name: ""})

    def test_past_the_limits_the_deepest_and_largest_files_stay_behind(self, workspaces, monkeypatch):
        monkeypatch.setattr("pytest_unbenchmaxxed._sandbox.workspace.MAX_BYTES", 10)
        monkeypatch.setattr("pytest_unbenchmaxxed._sandbox.workspace.MAX_FILES", 2)
        with workspaces.create({"big": "x" * 11, "a": "12345", "b/c": "1", "b/d/e": ""}) as box:
            assert set(box.read()) == {"a", "b/c"}

    def test_a_long_output_keeps_both_ends(self, workspaces):
        with workspaces.create({}) as box:
            assert sh(box, "seq 100000", max_output=14).stdout == "1\n2\n3\n4\n[output cut]\n100000\n"

    def test_a_timeout_kills_the_command_and_keeps_the_workspace(self, workspaces):
        with workspaces.create({"a": "1"}) as box:
            assert box.run(["sleep", "600"], timeout=0.05).timed_out
            assert sh(box, "sleep 600 & cat a").stdout == "1"

    def test_a_connection_inside_reaches_the_server_outside(self, workspaces):
        def shout(connection):
            with connection, connection.makefile("rb") as file:
                connection.sendall(file.readline().upper())

        with workspaces.create({}) as box:
            port = box.listen(shout)
            done = sh(box, f"exec 3<>/dev/tcp/localhost/{port}; cat >&3; cat <&3", stdin="x" * 300_000 + "\n")
        assert done.stdout == "X" * 300_000 + "\n"

    def test_an_interrupt_ends_one_command(self, workspaces):
        with workspaces.create({}) as box:
            port = box.listen(lambda connection: (box.interrupt(), connection.close()))
            done = sh(box, f"echo > /dev/tcp/127.0.0.1/{port}; sleep 600")
            assert (done.status, done.timed_out) == (-9, False)
            assert sh(box, "sleep 0.1").status == 0


class ConfinedWorkspace(AnyWorkspace):
    def test_commands_are_not_root_and_cannot_change_the_system(self, workspaces):
        script = "id -u; grep CapEff /proc/self/status; find / /usr /etc /opt/ubx -maxdepth 0 -writable"
        with workspaces.create({}) as box:
            user, _, capabilities = sh(box, script).stdout.split()
        assert user != "0" and int(capabilities, 16) == 0

    def test_a_server_on_this_machines_loopback_is_out_of_reach(self, workspaces):
        with socket.create_server(("127.0.0.1", 0)) as server, workspaces.create({}) as box:
            assert "refused" in sh(box, f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}").stderr

    def test_a_daemon_ends_with_its_command(self, workspaces):
        with workspaces.create({}) as box:
            sh(box, "(setsid sleep 600 & echo $! > pid); sleep 0.1")
            assert sh(box, "[ -e /proc/$(cat pid) ]").status == 1

    def test_a_command_cannot_end_or_read_the_first_process(self, workspaces):
        with workspaces.create({"a": "1"}) as box:
            assert sh(box, "kill -INT 1; kill -KILL 1; cat /proc/1/environ").status
            assert box.read() == {"a": "1"}

    def test_workspaces_do_not_see_each_other(self, workspaces):
        with workspaces.create({"a": "1"}) as first, workspaces.create({}) as second:
            sh(first, "touch /tmp/a ~/a")
            assert sh(second, "ls -A; ls ~; find /tmp -maxdepth 1 -type f").stdout == ""

    def test_the_number_of_processes_is_capped(self, workspaces):
        script = """import _thread, time
_thread.stack_size(1 << 16)
for count in range(2000):
    try: _thread.start_new_thread(time.sleep, (60,))
    except RuntimeError: break
print(count)"""
        with workspaces.create({}) as box:
            assert 100 < int(box.run(["python3", "-c", script], timeout=60).stdout) < 512
