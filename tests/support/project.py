"""A user's folder, with a model server on loopback, in which real pytest processes run."""

import json
import subprocess
import sys
import time
from collections import Counter

from junitparser import JUnitXml

from tests.support.forks import run_pytest
from tests.support.scripted import task_file

KEY = "sk-or-test-key"
TAUGHT = ("--ubx-teacher", "acme/teacher", "--ubx-reviewer", "zen/reviewer", "--ubx-difficulty", "easy")


class Project:
    def __init__(self, pytester, server):
        self.pytester = pytester
        self.server = server
        self.path = pytester.path

    def run(self, *arguments):
        return run_pytest(*arguments)

    def start(self, *arguments):
        command = [sys.executable, "-m", "pytest", *arguments]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def tasks(self, count, tests=6):
        """Writes task files, and returns the flags that grade on them."""
        for factor in range(2, count + 2):
            self.write(f"tasks/{factor:03}.md", task_file(factor))
        return "--ubx-tasks=tasks", "--ubx-tests", str(tests)

    @property
    def suite(self):
        (folder,) = self.path.glob(".private/suites/*/")
        return folder

    @property
    def report(self):
        newest = max(self.path.glob("reports/*.json"), key=lambda path: path.stat().st_mtime_ns)
        return json.loads(newest.read_text())

    @property
    def scores(self):
        return {row["label"]: row["score"] for row in self.report["contestants"]}

    def calls(self):
        return Counter(request.model for request in self.server.requests)

    def cases(self, name="junit.xml"):
        return [case for suite in JUnitXml.fromfile(str(self.path / name)) for case in suite]

    def verdicts(self, name="junit.xml"):
        return {case.name: properties(case)["verdict"] for case in self.cases(name)}


def properties(case):
    return {each.get("name"): each.get("value") for each in case._elem.iter("property")}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
