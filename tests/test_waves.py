"""A run without pytest's items."""

from contextlib import contextmanager

import pytest

from pytest_unbenchmaxxed import UsageError
from tests.support.model_server import HttpError, ModelServer, Say
from tests.support.runs import scorecard, started
from tests.support.scripted import cast

TAUGHT = {"teacher": "x/teacher", "no_review": "true", "difficulty": "easy", "n": "3", "tests": "5"}
CHECKED = "**grading method:** state check\n\n## Check\n```bash\ntest -e done\n```\n"


@contextmanager
def run_of(folder, respond=cast, **flags):
    with ModelServer(respond) as server, started(folder, server, **flags) as run:
        yield run, server


def test_a_halt_ends_the_waves(tmp_path):
    gate = {"models": "x/good", "min_score": "0.5", "stop_early": "true", "n": "40", "concurrency": "1"}
    with run_of(tmp_path, lambda request: HttpError(402), **TAUGHT | gate) as (run, server):
        run.go(run.plan.seats())
    assert len(server.requests) == 1 and "credit" in run.problems[0]


@pytest.fixture
def pack(tmp_path):
    for name, text in {
        "tasks/c/a.md": "## Instruction\nMake the file done.\n",
        "expected/c/a.md": CHECKED,
    }.items():
        (tmp_path / "pack" / name).parent.mkdir(parents=True)
        (tmp_path / "pack" / name).write_text(text)
    return "pack"


@pytest.mark.needs("bubblewrap")
def test_a_score_whose_check_the_answer_can_read_is_not_sealed(tmp_path, pack):
    def work(request):
        first = request.body["messages"][-1]["role"] == "user"
        return Say("", tool_calls=[("shell", {"command": "touch done"})]) if first else "Done."

    with run_of(tmp_path, work, tasks=pack, models="x/any") as (run, _):
        run.go(run.plan.seats())
        card = scorecard(run)
    assert (card.contestants[0].score, card.contestants[0].notes) == (1, ("not sealed",))
    assert any("not sealed" in note for note in card.notes)


@pytest.mark.needs("bubblewrap")
def test_a_control_that_needs_a_missing_solution_is_refused_unpaid(tmp_path, pack):
    with (
        run_of(tmp_path, tasks=pack, models="x/paid,Control:Mutant") as (run, server),
        pytest.raises(UsageError, match="control:mutant needs a solution for t01"),
    ):
        run.go(run.plan.seats())
    assert not server.requests
