import pytest

from pytest_unbenchmaxxed import Rejected
from pytest_unbenchmaxxed._categories import taskfile
from tests.support.function_tasks import GENERATOR, REFERENCE, SPEC, task_file

CLEAN = task_file()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("## Spec", "## SPEC:").replace("## Reference", "##  **reference** ##"),
        CLEAN.replace("\n## ", "\n### "),
        CLEAN.replace("\n## ", "\n# "),
        CLEAN.replace("```", "~~~~"),
        CLEAN.replace("\n\n", "\n").rstrip(),
        f"Sure, here it is.\n\n{CLEAN}\nI hope you like it!",
        f"# My plan\n\nFirst a story.\n\n{CLEAN}",
        f"<think>\n{task_file(spec='draft')}</think>\n{CLEAN}",
        f"```markdown\n{CLEAN}```",
        f"Here:\n````md\n{CLEAN}````\nEnjoy.",
        f"```\n{CLEAN}",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("# ", "#\u00a0").replace("```python", "\u200b```python"),
        CLEAN.replace("# Tolls", "Tolls\n====="),
        CLEAN.replace("```python", "``` {.python title='a.py'}"),
    ],
)
def test_files_as_people_and_models_write_them(text):
    file = taskfile.parse(text)
    assert (file.title, file.category, file.difficulty) == ("Tolls", None, None)
    assert file.section("Spec") == SPEC
    assert (file.code("Reference").strip(), file.code("Generator").strip()) == (REFERENCE, GENERATOR)


def test_a_spec_keeps_its_own_headings_and_blocks():
    spec = (
        "Intro\n---\n\n### Reference\n\n```\n## Generator\n```\n\n<details>\n## Bounds\n\n  n < 5 </think> x"
    )
    file = taskfile.parse(task_file(spec=spec))
    assert file.section("Spec", until=["Reference", "Generator"]) == spec
    assert file.code("Reference").strip() == REFERENCE


@pytest.mark.parametrize(
    "header",
    [
        "# Tolls\nCategory: Python\n**Difficulty:** Hard",
        "# Tolls\n> Category:\u00a0python\\\n> Difficulty: hard\u200b  ",
        '---\ncategory: "python"\ndifficulty: hard\n---\n\n# Tolls',
    ],
)
def test_header_lines(header):
    file = taskfile.parse(CLEAN.replace("# Tolls", header))
    assert (file.category, file.difficulty) == ("python", "hard")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "missing section: Reference"),
        (f"<think>{CLEAN}", "missing section: Reference"),
        (CLEAN + CLEAN, "repeated section: Reference"),
        ("# T\n## Reference\ndef solve(): pass", "no code block in section: Reference"),
        ("# T\nDifficulty: brutal\n", "difficulty is not easy, medium or hard"),
        pytest.param("x" * 1_000_001, "task file over 1,000,000 characters", id="huge"),
    ],
)
def test_a_broken_file_names_its_cause(text, reason):
    with pytest.raises(Rejected) as caught:
        taskfile.parse(text).code("Reference")
    assert caught.value.reason == reason
