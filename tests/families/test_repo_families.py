"""The projects that contestants get are copied from the package's source, and bugs are edits of that text."""

import contextlib
import importlib
import io
import random
import re
import runpy
import sys
from datetime import datetime
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._families.repo import billing as tool
from pytest_unbenchmaxxed._families.repo import billing_rules as rules
from pytest_unbenchmaxxed._families.repo import bug, feature, logs, migration
from pytest_unbenchmaxxed._families.repo.projects import python_file, source_of


def files_in(section):
    return dict(re.findall(r"^### `(.*?)`\n\n```\n(.*?)\n```$", section, re.M | re.S))


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Writes a task's project, with the reference's files, and gives its package's name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    packages = []

    def write(family):
        sections = family.compose(random.Random(1), Recipe(seed="", difficulty="easy")).sections
        assert not re.search("unbenchmaxxed|noqa|PACKAGE|PEOPLE|DELIMITER|->", sections["Files"])
        for path, text in (files_in(sections["Files"]) | files_in(sections["Reference"])).items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text + "\n")
        packages.extend(path.parent.name for path in tmp_path.glob("*/__init__.py"))
        return packages[0]

    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]


def test_source_keeps_its_layout_and_loses_its_annotations():
    def sample(time: datetime, count: int) -> dict[str, int]:
        """Stays: all -> of it."""
        first: int
        seen: dict[str, int] = {}  # So does this.
        first = count

        return seen | {time: first}

    assert source_of(sample) == (
        'def sample(time, count):\n    """Stays: all -> of it."""\n    seen = {}  # So does this.\n'
        "    first = count\n\n    return seen | {time: first}\n"
    )


def test_a_file_imports_only_what_it_needs():
    code = "def stamp(time):\n    return json.dumps(show(time + timedelta(1)))\n"
    assert python_file(code, {"till.money": ["show", "hide"], "till.clock": ["time"]}, "Stamps.") == (
        '"""Stamps."""\n\nimport json\nfrom datetime import timedelta\n\nfrom till.money import show\n\n\n'
        + code
    )


def test_every_bug_finds_its_text_and_leaves_valid_code():
    whole = tool.draw_tool(
        random.Random(0), *map(len, (rules.pricing_rules(), rules.directives(), rules.reports()))
    )
    drawn = [*whole.chain, *whole.directives, *whole.reports]
    assert set(bug.SLIPS_BY_RULE) == set(map(tool.name_of, drawn))
    variants = source_of(*(rule.code for rule in (*rules.roundings(), *rules.sortings())))
    everything = "\n".join([*whole.modules().values(), variants])
    cases = [(everything, edits) for edits in (*bug.ACROSS_FILES, *([slip] for slip in bug.SLIPS))]
    cases += [
        (source_of(rule.code), [slip]) for rule in drawn for slip in bug.SLIPS_BY_RULE[tool.name_of(rule)]
    ]
    for code, edits in cases:
        for old, new in edits:
            assert old in code
            code = code.replace(old, new)
        compile(code, "<bug>", "exec")


@pytest.mark.parametrize("family", [bug, feature])
def test_a_finished_tool_passes_its_own_test(unpack, family, tmp_path):
    unpack(family)
    test = runpy.run_path(str(tmp_path / "tests/test_examples.py"))["test_examples"]
    test()
    [expected] = tmp_path.glob("examples/*.out")
    expected.write_text("another bill\n")
    with pytest.raises(AssertionError):
        test()


def test_the_old_system_lists_its_people(unpack, monkeypatch):
    package = unpack(migration)
    monkeypatch.setattr(sys, "argv", [package, "data"])
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_module(package)
    assert len(re.findall(r"^\d+ .* (?:active|paused|left|barred|\?)$", printed.getvalue(), re.M)) == 30


def test_the_service_writes_lines_like_those_in_its_logs(unpack, tmp_path):
    def shapes(text):
        return set(re.sub(r"\w+", "x", text).splitlines())

    package, log = unpack(logs), io.StringIO()
    request = SimpleNamespace(arrived_utc=datetime(2030, 1, 1), id="r1", user="ann", route="login")
    importlib.import_module(f"{package}.gateway").log_request(log, request, 200, 40)
    for cause in (None, "tls"):
        importlib.import_module(f"{package}.worker").log_attempt(log, request, 1, cause)
    written = shapes(log.getvalue())
    assert len(written) == 3
    assert written <= shapes("".join(path.read_text() for path in tmp_path.glob("logs/*")))
