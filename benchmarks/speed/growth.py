"""How a run's time and memory grow with its answers, and with the other suites in its store."""

import json
import re
import shutil

from benchmarks.speed.measure import interleaved, pytest, write_lines
from tests.support.datasets import plus

PROBLEMS, TESTS = 100, 10
ANSWERS = ("--ubx-samples=samples.jsonl", "--ubx-items", "answers")


def _data_set(folder, problems, samples):
    """Distinct samples, of which two in five are wrong."""
    folder.mkdir()
    inputs = [[n] for n in range(1, TESTS + 1)]
    rows = [plus(f"x + {n}", inputs, name=f"f{n}") | {"task_id": n} for n in range(problems)]
    write_lines(folder / "set.jsonl", rows)
    write_lines(
        folder / "samples.jsonl",
        (
            {"task_id": n, "completion": f"    return x {'+' if trial % 5 < 3 else '*-'} {n}  # {trial}\n"}
            for n in range(problems)
            for trial in range(samples)
        ),
    )
    return "--ubx-tasks=set.jsonl", *ANSWERS


def many_answers(setting):
    def run(name, samples):
        folder = setting.folder / name
        finished = pytest(folder, *_data_set(folder, PROBLEMS, samples))
        assert (
            f"{PROBLEMS * samples * 2 // 5} missed, {PROBLEMS * samples * 3 // 5} passed" in finished.output
        )
        return finished

    small, large = run("small", 100), run("large", 1000)
    time, memory = large.seconds / small.seconds, large.peak_megabytes / small.peak_megabytes
    line = (
        f"100,000 answers in {large.seconds:.0f} s and {large.peak_megabytes:.0f} MB; {time:.1f}x the time "
        f"({large.cpu_seconds / small.cpu_seconds:.1f}x the CPU) and {memory:.1f}x the memory of 10,000"
    )
    yield line, max(time, memory) <= 11


def many_suites(setting):
    """A small run, which a large store slows the most. The other suites are of the same day, and earlier."""
    alone, crowded = setting.folder / "alone", setting.folder / "crowded"
    pytest(alone, *_data_set(alone, 12, 5))
    shutil.copytree(alone, crowded)
    (suite,) = crowded.glob(".private/suites/*/")
    for number in range(999):
        other = shutil.copytree(suite, suite.with_name(f"{suite.name[:11]}{number:08x}"))
        manifest = json.loads((other / "manifest.json").read_text())
        created = re.sub(r"T[\d:.]+", f"T00:00:00.{number + 1:06}", manifest["record"]["created"])
        manifest["record"] |= {"id": other.name, "created": created, "seed": str(number)}
        (other / "manifest.json").write_text(json.dumps(manifest))
    for name, wanted in (("by its id", suite.name), ("as `latest`", "latest")):
        one, many = interleaved(
            3 * setting.rounds,
            lambda wanted=wanted: pytest(alone, "--ubx-suite", wanted, *ANSWERS),
            lambda wanted=wanted: pytest(crowded, "--ubx-suite", wanted, *ANSWERS),
        )
        ratio, cpu = many.seconds / one.seconds, many.cpu_seconds / one.cpu_seconds
        yield (
            f"{name}: {many.seconds:.2f} s among 1,000 suites; {ratio:.2f}x alone ({cpu:.2f}x the CPU)",
            ratio <= 1.2,
        )
