"""Markers planted in everything private appear in nothing that a user might publish."""

import stat

import pytest

from tests.support.model_server import ErrorIn200, HttpError
from tests.support.project import TAUGHT

TASK = """# MARK_title

## Spec

MARK_spec: return the text reversed, after a fixed word.

## Reference

```python
def solve(text):
    return "MARK_output" + text[::-1]  # MARK_reference
```

## Generator

```python
def generate_tests(rng):
    for _ in range(40):
        yield [f"MARK_input{rng.random()}"]
```
"""
REPLIES = {
    "acme/good": "MARK_answer\n```python\ndef solve(text):\n    print(text)\n    return 'MARK_wrong'\n```",
    "bolt/good": "```python\ndef solve(x):\n    raise ValueError('MARK_raised\\x00\\x1b\\udc80]]>' + x)\n```",
    "bolt/half": HttpError(
        400, {"error": {"message": "MARK_body", "metadata": {"flagged_input": "MARK_spec"}}}
    ),
    "cog/half": ErrorIn200(message="MARK_body", text="MARK_partial"),
}
BUG = """
from pytest_unbenchmaxxed._categories.functions.category import PythonCategory

grade = PythonCategory.grade

def broken(self, task, answer, sandbox):
    if "ValueError" not in answer.text and "print" not in answer.text:
        raise KeyError(task.prompt)
    return grade(self, task, answer, sandbox)

PythonCategory.grade = broken
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_nothing_private_reaches_what_is_published(project, monkeypatch, workers):
    def respond(request):
        if request.model == "acme/teacher":
            first = len(request.body["messages"]) == 1
            return TASK.replace("return ", "raise ValueError('MARK_draft') # ") if first else TASK
        if request.model == "zen/reviewer":
            return "MARK_review\nVERDICT: CLEAR" if "VERDICT" in request.prompt else TASK
        return REPLIES[request.model]

    project.server.respond, project.server.key = respond, "MARK_key"
    monkeypatch.setenv("OPENROUTER_API_KEY", "MARK_key")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    project.write("conftest.py", BUG)
    result = project.run(
        *TAUGHT,
        *("--ubx-models", ",".join([*REPLIES, "control:reference"]), "--ubx-baseline", "acme/good"),
        *("--ubx-n", "1", "--ubx-tests", "5", "--ubx-seed", "MARK_seed", "--ubx-retries", "0", "-n", workers),
        *("-vv", "-l", "-rA", "--tb=long", "--full-trace", "--log-level=DEBUG", "--log-cli-level=DEBUG"),
        *("--log-file=log.txt", "--junitxml=junit.xml", "-o", "junit_logging=all", "--html=page.html"),
    )
    assert result.ret == 3
    assert set(project.verdicts().values()) == {"wrong", "crash", "filtered", "fault", "invalid"}
    assert "internal error: KeyError in conftest.py" in result.stdout.str()

    private = project.path / ".private"
    published = [p for p in project.path.rglob("*") if p.is_file() and not p.is_relative_to(private)]
    assert {"junit.xml", "summary.md", "page.html"} <= {path.name for path in published}
    assert [path for path in published if b"MARK_" in path.read_bytes()] == []
    assert "MARK_" not in result.stdout.str() + result.stderr.str()

    kept = b"".join(path.read_bytes() for path in private.rglob("*.json"))
    assert b"MARK_seed" in kept and b"MARK_answer" in kept and b"MARK_key" not in kept
    assert not [path for path in (private, *private.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077]
    for request in project.server.requests:
        if request.model in REPLIES:
            assert request.prompt.count("MARK_input") == 3 and "MARK_reference" not in request.prompt
