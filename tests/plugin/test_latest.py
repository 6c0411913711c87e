"""A command that is refused, however early, leaves no earlier run's verdict in `reports/latest/`."""

import pytest

GATE = ("--ubx-models", "a/old,a/new", "--ubx-baseline", "a/old")
heavy = pytest.mark.heavy


def earlier_run(project, folder="reports"):
    for name in ("gate.xml", "report.json"):
        project.write(f"{folder}/latest/{name}", "passed")
    return project.path / folder / "latest"


@pytest.mark.parametrize(
    ("flags", "file", "text", "folder"),
    [
        (("--ubx-n",), ".env", "UBX_REPORT_DIR=out", "out"),
        ((), "ubx.toml", 'report_dir = "my out"\nbudget = = 5', "my out"),
        pytest.param(("--ubx-budgte=5", "--ubx-report-dir", "out"), ".env", "", "out", marks=heavy),
        pytest.param(("--no-such-flag",), ".env", "", "reports", marks=heavy),
        pytest.param(("stray",), ".env", "", "reports", marks=heavy),
        pytest.param((), "conftest.py", "import missing_module", "reports", marks=heavy),
        pytest.param((), "pytest.ini", "[pytest]\nubx_budgte = 5\nubx_report_dir = out", "out", marks=heavy),
    ],
)
def test_a_refused_gate_is_an_error(project, flags, file, text, folder):
    latest = earlier_run(project, folder)
    project.write(file, text)
    assert project.run(*GATE, *flags).ret == 4
    assert [each.name for each in latest.iterdir()] == ["gate.xml"]
    (case,) = project.cases(f"{folder}/latest/gate.xml")
    assert case.name == "a/new" and "exit status 4" in case.result[0].message


@heavy
@pytest.mark.parametrize("flags", [(), (*GATE, "--ubx-dry-run"), (*GATE, "--co")])
def test_a_refused_command_that_would_not_grade_leaves_it_alone(project, flags):
    latest = earlier_run(project)
    assert project.run(*flags, "--no-such-flag").ret == 4
    assert [each.read_text() for each in latest.iterdir()] == ["passed"] * 2
