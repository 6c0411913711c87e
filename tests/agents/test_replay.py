"""Which requests of a resumed trial get a saved reply, and what its clock shows."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import AgentOptions, shell, shell_loop
from pytest_unbenchmaxxed._contestants.agents.trial import Replayer
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Reply, Usage
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import Suite
from tests.support.journals import journalled_calls

MODEL = SimpleNamespace(label="m")
UNCONFINED = open_workspaces("none")
UUIDS = ("bf99d3f7-8552-4e5c-8a50-fc9970f0688e", "908fbe0f-0210-42ad-bd70-b09fbceccbd9")
COMMITS = (
    "commit b348029029cd48667ff73ede92c3e59b090bc3ad",
    "commit 6000e0943a42695ff14b21d2b063fdf8ee7e00b7",
)


def say(text="", command=None, **usage):
    call = {"id": "1", "function": {"name": "shell", "arguments": json.dumps({"command": command})}}
    message = {"role": "assistant", "content": text} | ({"tool_calls": [call]} if command else {})
    return Reply(message=message, usage=Usage(**usage))


def shown(text, role="tool"):
    return [{"role": role, "content": text}]


@pytest.fixture
def journal(tmp_path):
    """Each call opens the same journal anew, with a model that gives these replies."""

    def journal(*replies):
        rest = iter(replies)

        def complete(model, messages, tools):
            if isinstance(reply := next(rest), Exception):
                raise reply
            return reply() if callable(reply) else reply

        return journalled_calls(SimpleNamespace(complete=complete), Suite(tmp_path))

    return journal


@pytest.fixture
def replayed(journal):
    def replayed(first, second, reply=None, task="", tools=((), ())):
        reply = reply or say("Next.")
        Replayer(journal(reply), MODEL, [task]).ask(first, tools[0])
        return Replayer(journal(say("paid")), MODEL, [task]).ask(second, tools[1]) == reply

    return replayed


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Today's date is 2026-12-30.", "Today's date is 2027-01-02."),
        ("Today's date: Wed Dec 30 2026", "Today's date: Sat Jan 02 2027"),
        ("is Wednesday, December 30, 2026 (", "is Saturday, January 2, 2027 ("),
        ("Wed Dec 30 09:30:13 UTC 2026", "Fri Jan  1 23:01:02 CET 2027"),
        ("Wed Dec 30 09:30:11 2026 +0100", "Wed Mar 31 09:30:11 2027 +0200"),
        ("agent   2 Dec 30 09:30 n.txt", "agent   2 Jan  2 11:05 n.txt"),
        ("Modify: 2026-12-30 09:30:13.123456789 +0000", "Modify: 2026-12-31 10:00:00.5 +0000"),
        ("1 passed in 0.12s", "1 passed in 10.07s"),
        ("real\t0m0.003s", "real\t1m2.000s"),
        ("# duration_ms 41.2", "# duration_ms 7"),
        ("Chunk ID: dbbeee\nWall time: 1.3846 seconds", "Chunk ID: 189680\nWall time: 0.0000 seconds"),
        ("Process running with session ID 4211", "Process running with session ID 98012"),
        ("Process Group PGID: 23", "Process Group PGID: 104"),
        ("<object object at 0x7f3a2c1d4e50>", "<object object at 0x7fe0b51c0a20>"),
        ("/tmp/tmp.Xk2hQw9sLp/a.py", "/tmp/tmp.abcdefghij/a.py"),
        (
            "Full output: /tmp/pi-bash-2a25ec7af66078ab.log]",
            "Full output: /tmp/pi-bash-0fbe15658364662f.log]",
        ),
        (f"{UUIDS[0]}/tool-results/b5dn87kvd.txt", f"{UUIDS[1]}/tool-results/bulix47t0.txt"),
        ("Recent commits:\nb348029 init", "Recent commits:\n6000109 init"),
        ("http://127.0.0.1:40123/v1", "http://127.0.0.1:8080/v1"),
        COMMITS,
    ],
)
def test_details_may_differ(replayed, first, second):
    assert replayed(shown(first), shown(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1 passed in 0.12s", "2 passed in 0.12s"),
        ("1 passed in 0.12s", "1 failed in 0.12s"),
        ("[exit status 0]", "[exit status 1]"),
        ("1234567 total", "1234568 total"),
        ("0.731", "0.732"),
        ("agent   2 Dec 30 09:30 n.txt", "agent   3 Dec 30 09:30 n.txt"),
        ("/tmp/tmp.Xk2hQw9sLp/a.py", "/tmp/tmp.Xk2hQw9sLp/b.py"),
        ("d41d8cd98f00b204e9800998ecf8427e  out", "0cc175b9c0f1b6a831c399e269772661  out"),
        ("user id: 1701", "user id: 1702"),
        ("Marked 12", "Marked 13"),
        ("a\nb", "b\na"),
        ("took 1s", "took "),
    ],
)
def test_results_may_not(replayed, first, second):
    assert not replayed(shown(first), shown(second))


@pytest.mark.parametrize(
    ("first", "second", "use"),
    [
        ("/tmp/tmp.Xk2hQw9sLp", "/tmp/tmp.abcdefghij", "cd /tmp/tmp.Xk2hQw9sLp/src"),
        ("session ID 4211", "session ID 98012", "true\n4211"),
        ("at 09:30:13", "at 09:31:14", "echo 09:30:13 > answer"),
        (*COMMITS, "git show b348029"),
    ],
)
def test_a_detail_that_the_reply_uses_must_be_the_same(replayed, first, second, use):
    assert not replayed(shown(first), shown(second), say(command=use))
    assert not replayed(shown(f"2 {first}"), shown(f"2 {second}"), say(use))
    assert replayed(shown(f"{first} in 1s"), shown(f"{first} in 2s"), say(command=use))


def test_so_must_one_that_the_task_holds(replayed):
    assert not replayed(shown("first: 2024-03-01"), shown("first: 2024-03-02"), task="2024-03-01 error")


def test_subagents_whose_jobs_differ_in_a_date_keep_their_own_replies(journal):
    days = ("2024-03-01", "2024-03-02")
    first = Replayer(journal(say(command=" ".join(days)), say("3 errors")), MODEL, [])
    for prompt in ("Go.", days[0]):
        first.ask(shown(prompt, "user"), ())
    second = Replayer(journal(say("5 errors")), MODEL, [])
    second.ask(shown("Go.", "user"), ())
    assert [second.ask(shown(day, "user"), ()).text for day in days[::-1]] == ["5 errors", "3 errors"]


def test_only_a_clis_instructions_and_parallel_results_may_come_in_another_order(replayed):
    assert replayed(shown("a\nb 1767000000.5", "system"), shown("b 1767000099.25\na", "system"))
    assert not replayed(shown("a", "system"), shown("b", "system"))
    hello = shown("hello", "user")
    assert replayed(hello, hello, tools=([{"enum": ["a", "b"]}, {"c": 1}], [{"c": 1}, {"enum": ["b", "a"]}]))
    assert not replayed(shown("hi", "user"), shown("hi", "user"), tools=([{"a": 1}], [{"b": 1}]))
    results = [{"role": "tool", "tool_call_id": name, "content": name} for name in "ab"]
    assert replayed(results, results[::-1])
    assert not replayed(shown("sleep 1s", "assistant"), shown("sleep 2s", "assistant"))


def test_a_repeated_request_gets_each_saved_reply_once(journal):
    first = Replayer(journal(say("a"), say("b")), MODEL, [])
    assert [first.ask(shown("x"), ()).text for _ in "ab"] == ["a", "b"]
    second = Replayer(journal(say("c")), MODEL, [])
    assert [second.ask(shown("x"), ()).text for _ in "abc"] == ["a", "b", "c"]


def test_calls_made_together_overlap_in_time_also_when_replayed(journal):
    together = threading.Barrier(4)

    def reply():
        together.wait(60)
        return say(seconds=1100, waited=1000)

    calls = journal(*[reply] * 4)
    first = Replayer(calls, MODEL, [])
    with calls.holding_place(), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: first.ask(shown(job), ()), "abcd"))
    second = Replayer(journal(), MODEL, [])
    for job in "dcba":
        second.ask(shown(job), ())
    assert 100 <= first.clock.seconds < 200 and 99 < second.clock.seconds < 200


def loop(journal):
    return shell_loop(Workspace(prompt="Go."), MODEL, UNCONFINED, AgentOptions(), journal, None)


def test_the_shell_loop_resumes_and_a_queue_is_not_its_time(journal):
    work = say(command="echo 1 >> out; date -Ins", cost_usd=1, seconds=1000, waited=990)
    with pytest.raises(Fault, match="outage"):
        loop(journal(work, work, Fault("outage")))
    submission = loop(journal(say("Done.", cost_usd=1)))
    assert (submission.cut, submission.answer.files, submission.usage.cost_usd) == (
        None,
        {"out": "1\n1\n"},
        3,
    )


def test_it_uses_a_journal_in_one_file(journal, tmp_path):
    opening = [*shown(shell.INSTRUCTIONS, "system"), *shown("Go.", "user")]
    mistake, told = say(command=5), {"role": "tool", "tool_call_id": "1", "content": shell.USAGE}
    turns = [(opening, mistake), ([*opening, mistake.message, told], say(command="echo 1 > out"))]
    replies = {derive(n, "m", sent, [shell.SHELL]): got.model_dump() for n, (sent, got) in enumerate(turns)}
    (tmp_path / "journals").mkdir()
    (tmp_path / "journals/key.json").write_text(json.dumps({"format": 1, "record": {"replies": replies}}))
    assert loop(journal(say("Done."))).answer.files == {"out": "1\n"}
