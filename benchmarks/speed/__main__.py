"""Measures each speed target side by side with what it is compared against. See CONTRIBUTING.md."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.speed import auto, growth, items, load, peers, pipeline
from benchmarks.speed.measure import Setting

BENCHMARKS = {
    "engine": peers.engine,
    "command": peers.whole_command,
    "plus": peers.plus_sets,
    "answers": growth.many_answers,
    "store": growth.many_suites,
    "items": items.against_bare_pytest,
    "scale": items.scale,
    "workers": items.workers,
    "unused": items.unused,
    "pipeline": pipeline.latency,
    "auto": auto.capped_server,
    "load": load.false_timeouts,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; all by default")
parser.add_argument(
    "--humaneval",
    type=Path,
    help="HumanEval.jsonl.gz, for engine and command; plus needs the Plus files beside it",
)
parser.add_argument("--peers", type=Path, help="a Python that has evalplus and human-eval")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--every", type=int, default=1, metavar="N", help="plus takes every Nth problem")
options = parser.parse_args()
if options.every < 1:
    parser.error("--every needs a number from 1 up")
names = options.names or list(BENCHMARKS)
if unknown := set(names) - BENCHMARKS.keys():
    parser.error(f"no benchmark {unknown.pop()}")
if {"engine", "command", "plus"} & set(names) and not (options.humaneval and options.peers):
    parser.error("engine, command and plus need --humaneval and --peers: run `make bench HUMANEVAL=PATH`")
if "plus" in names:
    for name in peers.PLUS_FILES.values():
        if not options.humaneval.with_name(name).exists():
            parser.error(f"plus needs {name} beside {options.humaneval}: add it, or name the others in ONLY")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True)
missed = False
for name in names:
    with tempfile.TemporaryDirectory() as folder:
        for line, reached in BENCHMARKS[name](
            Setting(Path(folder), options.rounds, options.humaneval, options.peers, options.every)
        ):
            print(f"{'reached' if reached else 'MISSED ':8}{name}: {line}", flush=True)
            missed |= not reached
raise SystemExit(missed)
