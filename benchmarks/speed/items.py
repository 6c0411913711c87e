"""What pytest's items, workers and start-up cost."""

from benchmarks.speed.measure import PLUGINS, interleaved, pytest, save_answers
from tests.support.scripted import cast, factor_in, task_file

REGRADE = ("--ubx-suite", "latest", "--junitxml=junit.xml")
BARE = "import pytest\n\n@pytest.mark.parametrize('case', range(10_000))\ndef test_empty(case):\n    pass\n"
SLOW = "```python\ndef solve(xs):\n    sum(n * n for n in range(150_000))\n    return {} * sum(xs)\n```"


def _suite(folder, tasks):
    (folder / "tasks").mkdir(parents=True)
    for factor in range(2, tasks + 2):
        (folder / f"tasks/{factor:04}.md").write_text(task_file(factor))
    return "--ubx-tasks=tasks", "--ubx-tests", 25


def _ten_thousand(folder, trials=1):
    """80 tasks x 5 models x 25 tests a trial; two of the models miss every test."""
    models = "a/good,b/good,c/good,d/bad,e/bad"
    run = save_answers(folder, cast, *_suite(folder, 80), "--ubx-models", models, "--ubx-trials", trials)
    assert f"{4000 * trials} missed, {6000 * trials} passed" in run.output


def against_bare_pytest(setting):
    ours, bare = setting.folder / "ours", setting.folder / "bare"
    _ten_thousand(ours)
    bare.mkdir()
    (bare / "test_empty.py").write_text(BARE)
    for count in (0, 2):
        mine, theirs = interleaved(
            setting.rounds,
            lambda count=count: pytest(ours, *REGRADE, "-n", count).seconds,
            lambda count=count: pytest(bare, "-n", count, plugins=PLUGINS[:4]).seconds,
        )
        yield (
            f"-n {count}: {mine:.1f} s; bare pytest, without JUnit, {theirs:.1f} s; {mine / theirs:.2f}x",
            mine <= theirs,
        )


def scale(setting):
    small, large = setting.folder / "small", setting.folder / "large"
    _ten_thousand(small)
    _ten_thousand(large, trials=10)
    for count in (0, 2):
        before, run, after = (pytest(folder, *REGRADE, "-n", count) for folder in (small, large, small))
        ratio = run.seconds / ((before.seconds + after.seconds) / 2)
        line = f"-n {count}: {run.seconds:.0f} s, {ratio:.1f}x 10,000 items; {run.peak_megabytes:.0f} MB"
        yield line, ratio <= 11 and run.peak_megabytes < 1000


def workers(setting):
    folder = setting.folder
    flags = (*_suite(folder, 40), "--ubx-models", "a,b,c,d", "-n", 2)
    run = save_answers(folder, lambda request: SLOW.format(factor_in(request.prompt)), *flags)
    assert "4000 passed" in run.output
    serial, two = interleaved(
        setting.rounds,
        lambda: pytest(folder, *REGRADE, "-n", 0).seconds,
        lambda: pytest(folder, *REGRADE, "-n", 2).seconds,
    )
    yield f"-n 0 {serial:.1f} s, -n 2 {two:.1f} s; {serial / two:.2f}x", serial / two >= 1.7


def unused(setting):
    folder = setting.folder
    (folder / "test_one.py").write_text("def test_one():\n    pass\n")
    loaded, blocked = interleaved(
        20 * setting.rounds,
        lambda: pytest(folder).seconds,
        lambda: pytest(folder, plugins=(*PLUGINS[:4], "-p", "no:unbenchmaxxed")).seconds,
    )
    more = 1000 * (loaded - blocked)
    yield f"{more:.1f} ms more than {1000 * blocked:.0f} ms", more < 15
