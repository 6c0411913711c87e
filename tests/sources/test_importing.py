"""What `--ubx-tasks` says about the files that people bring."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._sources.datasets import readings
from pytest_unbenchmaxxed._sources.importing import import_tasks
from pytest_unbenchmaxxed._store import Store, StoredTask
from tests.support.datasets import plus

pytestmark = pytest.mark.needs("bubblewrap")

TASK = "## Instruction\nMake the file done.\n"
CHECKED = "**grading method:** state check\n\n## Check\n```bash\necho SECRET; test -e done\n```\n"
JUDGED = "**grading method:** judge\n"
PACK = {"tasks/c/a.md": TASK, "expected/c/a.md": JUDGED, "tasks/c/b.md": TASK, "expected/c/b.md": CHECKED}


@pytest.fixture
def bring(tmp_path, sandbox):
    def bring(files, named="", **changed):
        for name, text in files.items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_text(text)
        settings = {"n": None, "seed": "s", "models": (), "generate": False, "typed": set(), "tests": 6}
        settings |= {"category": ("python",), "private_dir": tmp_path / ".private", "report_dir": tmp_path}
        settings |= {"container_image": None, "repo_python": None, "variants": False}
        return import_tasks(tmp_path / "in" / named, SimpleNamespace(**settings | changed), sandbox)

    return bring


def test_a_task_that_cannot_be_graded_is_named_and_does_not_count(bring):
    imported = bring(PACK, n=1, models=("control:examples",))
    assert [slot.category for slot in imported.manifest.slots] == ["repo"]
    assert list(imported.manifest.left_out) == ["c/a"]
    assert any(line.startswith("c/a is left out: it asks for a model") for line in imported.warnings)


@pytest.mark.parametrize(
    "files",
    [
        {"solutions/c/b.sh": "true"},
        {"solutions/c/b.sh": "echo SECRET >&2; false"},
        {"tasks/c/b.md": f"{TASK}## Setup\n```bash\necho SECRET; false\n```\n"},
        {"tasks/c/b.md": f"{TASK}## Setup\n```bash\necho SECRET; absent-command\n```\n"},
    ],
)
def test_the_output_of_a_failed_script_is_saved_privately(bring, files):
    with pytest.raises(UsageError) as error:
        bring(PACK | files)
    assert "SECRET" not in str(error.value)
    saved = Path(re.search(r"c/b printed is in (.*)", str(error.value))[1])
    assert ".private" in saved.parts
    assert "SECRET" in saved.read_text()


def test_fields_that_are_not_read_are_named(bring):
    imported = bring({"a.txt": json.dumps(plus("x", [[1]]) | {"rtol": 1})}, "a.txt")
    assert imported.warnings == ["these fields of a.txt play no part in grading: 'rtol'"]


HARBOR = {"one/instruction.md": "Do it.", "one/task.toml": "", "one/tests/test.sh": ""}


@pytest.mark.parametrize(
    ("files", "named", "message"),
    [
        ({"a.jsonl": json.dumps(plus("1 / x", [[0]]))}, "a.jsonl", r"left out: HumanEval/1 \(its reference"),
        (PACK | {"expected/c/b.md": JUDGED}, "", r"left out: c/a, c/b \(it asks for a model"),
        (HARBOR, "", "Harbor: this format is not read.*task packs.*HumanEval"),
        (HARBOR, "one", "Harbor"),
        (HARBOR, "one/instruction.md", "Harbor"),
        ({"one/task.yaml": "", "one/solution.sh": ""}, "", "Terminal-Bench: this format is not read"),
        ({"promptfooconfig.yaml": "", "prompt.md": "Hello"}, "", "promptfoo: this format is not read"),
        ({"a.yml": ""}, "a.yml", "YAML"),
        ({"a.CSV.gz": ""}, "a.CSV.gz", "CSV: this format is not read"),
        ({"a.tar.gz": ""}, "a.tar.gz", "Unpack it"),
        ({"README.md": "", "data/test.parquet": "", "load.py": ""}, "", "Parquet.*to_json"),
        ({"set.jsonl": ""}, "", "name a data set itself"),
        ({"notes.txt": ""}, "", "holds no task"),
        ({"tasks/c/a.md": TASK}, "", "no `expected` folder"),
        ({"a.md": "# Title", "pyproject.toml": ""}, "", "missing section: Spec"),
    ],
)
def test_the_cause_is_named_when_nothing_can_be_read(bring, files, named, message):
    with pytest.raises(UsageError, match=message):
        bring(files, named)


def test_a_data_set_is_run_once_until_it_changes_or_its_suite_is_gone(bring, tmp_path, monkeypatch):
    store, reads, read_dataset = Store(tmp_path / ".private"), [], readings.read_dataset
    monkeypatch.setattr(readings, "read_dataset", lambda *given: reads.append(1) or read_dataset(*given))

    def saved(result):
        rows = [plus(result, [[1]]) | {"stray": 1}, plus("1 / 0", [[1]]) | {"task_id": "broken"}]
        outline = bring({"a.json": json.dumps(rows)}, "a.json")
        store.create()
        suite = store.suite(outline.manifest.id)
        suite.save_task(1, StoredTask(version=1, task=outline.tasks[1]))
        outline.furnish(suite)
        suite.save_manifest(outline.manifest)
        return outline.tasks, outline.manifest.slots, outline.manifest.left_out, outline.warnings

    first = saved("x")
    assert (saved("x"), len(reads)) == (first, 1)
    assert saved("x + 1")[0][1].data["expected"] == ["2"]
    for suite in store.suites():
        shutil.rmtree(suite.folder)
    assert (saved("x"), len(reads)) == (first, 3)
