"""CPU time to build a scorecard and write every report. Run from the repository's root:

python -m benchmarks.report_speed
"""

import tempfile
import time
from pathlib import Path

from pytest_unbenchmaxxed._report import terminal, write_reports
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._scoring import tally
from tests.support.scorecards import TESTS, busy_evidence


def main():
    # The first size comes twice: its first run also builds the pydantic models.
    for tasks in (200, 200, 2000, 3500):
        evidence = busy_evidence(tasks=tasks)
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            card = tally.build_scorecard(evidence, GateRules(baseline="old"))
            terminal.render(card, width=80, color=False)
            write_reports(card, Path(folder))
            spent = time.process_time() - start
        print(f"{tasks:>5} tasks x 5 contestants, {tasks * 5 * TESTS:>7,} verdicts: {spent * 1000:.0f} ms")


if __name__ == "__main__":
    main()
