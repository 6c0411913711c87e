"""The rules for tasks from a repository that need no sandbox."""

import ast
import difflib
import io
import json
import sys
import zipfile
from importlib import resources

import pytest

from pytest_unbenchmaxxed._categories.repo.checkout.code import Module, changed_functions
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sources.checkout import edits, fairness, obstacles, quoting
from pytest_unbenchmaxxed._sources.checkout.copying import take_snapshot
from tests.support.repositories import LABELS, PRICES, TESTS, WORDING, repository, shop

pytestmark = pytest.mark.needs("git")


def snapshot(folder, tracked, untracked=None):
    return take_snapshot(repository(folder, tracked, untracked), sys.executable, folder / ".private")[0]


@pytest.mark.parametrize(
    ("root", "tests", "more", "folder"),
    [
        ("", "tests/", {}, "."),
        ("src/", "tests/", {}, "."),
        ("src/", "src/shop/tests/", {"src/shop/tests/__init__.py": ""}, "."),
        ("lib/python/", "checks/", {"examples/shop/__init__.py": "", "docs/pytest.py": ""}, "."),
        ("back end/src/", "back end/tests/", {"back end/pyproject.toml": ""}, "back end"),
        ("api/", "api/tests/", {"api/setup.py": "", "pytest.ini": "[pytest]\n"}, "."),
    ],
)
def test_layouts(tmp_path, root, tests, more, folder):
    taken = snapshot(tmp_path, shop(root, tests) | more)
    assert (taken.roots, taken.folder) == ((root.rstrip("/") or ".",), folder)
    assert taken.sources == tuple(f"{root}shop/{name}.py" for name in ("__init__", "labels", "prices"))


def test_only_tracked_files_and_what_a_build_adds_are_taken(tmp_path):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("shop/prices.py", PRICES)
    copies = ["build/lib/shop/labels.py", "vendor/shop/labels.py", "src/shop/_vendor/shop/labels.py"]
    compiled = ["src/shop/labels.pyc", "src/shop/labels.abi3.so", "tests/__pycache__/x.pyc"]
    kept = shop() | {"README.md": "Shop", "tests/build/data.bin": b"\xff\0"}
    supplied = {
        "src/shop/_version.py": "v = 1",
        "src/shop/_fast.abi3.so": "",
        "src/shop.egg-info/PKG-INFO": "",
    }
    (tmp_path / "outside").symlink_to(__file__)
    taken = snapshot(
        tmp_path,
        kept | dict.fromkeys([*copies, *compiled, ".env"], LABELS) | {"wheels/shop.whl": wheel.getvalue()},
        supplied | dict.fromkeys(["notes.txt", "src/shop/old_version.py", "src/shop/prices.abi3.so"], ""),
    )
    assert taken.files.keys() == {*kept, *supplied}


@pytest.mark.parametrize(
    "start", ["\ufeffimport calc", "import os; import calc", "calc = pytest.importorskip('calc')"]
)
def test_the_code_is_found_however_the_tests_import_it(tmp_path, start):
    assert snapshot(tmp_path, {"calc.py": PRICES, "test_calc.py": start}).sources == ("calc.py",)


def test_a_helper_that_judges_for_the_tests_is_no_part_of_the_code(tmp_path):
    check = "def check(got, wanted):\n\n    assert got == wanted\n"
    files = {
        "calc.py": f"from guards import check\n{PRICES}",
        "guards.py": check,
        "helpers.py": check,
        "base.py": "import unittest\n",
        "test_calc.py": "import base, calc, helpers",
    }
    assert snapshot(tmp_path / "a", files).sources == ("calc.py", "guards.py")
    assert snapshot(tmp_path / "b", {"kit.py": check, "test_kit.py": "import kit"}).sources == ("kit.py",)


def test_this_plugins_settings_stay_out_of_the_workspace(tmp_path):
    ini = "[pytest]\r\n{}addopts = -x {}\r\n"
    toml = '[tool.pytest]\n{}addopts = ["-x", {}]\n'
    ours = {
        "ubx.toml": "seed = 'secret'",
        "tox.ini": ini.format("ubx_seed = 1\r\nubx_endpoints =\r\n  a\r\n# b\r\n\r\n  c\r\n", "--ubx-n=5"),
        "pyproject.toml": toml.format('ubx_models = [\n"a",\n]\nubx_n = 3\n', '"--ubx-budget", "5"'),
    }
    assert snapshot(tmp_path, shop() | ours).files == shop() | {
        "tox.ini": ini.format("", "--color=auto"),
        "pyproject.toml": toml.format("", '"--color=auto"'),
    }


def test_an_untracked_module_is_not_named_as_a_dependency(tmp_path):
    folder = repository(tmp_path, shop(), {"tests/rates.py": "", "src/tariffs/__init__.py": ""})
    own = take_snapshot(folder, sys.executable, folder / ".private")[1].own_names()
    [said] = obstacles.diagnosis(["No module named 'rates'", "No module named 'tariffs'"], own)
    assert "git add" in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ipynb", json.dumps({"source": ["def f():\n", '    return size < limit["x"]\n']}, indent=1)),
        ("a.html", "<pre>\n<a>12</a>  <b>return</b> size &lt; limit[&quot;x&quot;]\n</pre>"),
    ],
)
def test_code_is_known_again_in_a_notebook_or_a_page(name, text):
    assert 'return size < limit["x"]' in quoting.quoted_lines(quoting.as_read(name, text))


def test_a_link_to_a_folder_stands_for_its_tracked_data(tmp_path):
    (tmp_path / "tests").mkdir()
    for name, target in {"samples": "../data", "top": "..", "outside": "../.."}.items():
        (tmp_path / "tests" / name).symlink_to(target)
    tracked = shop() | {"data/a/b.txt": "b", "data/c.py": ""}
    taken = snapshot(tmp_path, tracked, {"data/private.txt": ""})
    assert taken.files == tracked | {"tests/samples/a/b.txt": "b"}


def test_a_folder_that_git_does_not_track_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no git repository"):
        take_snapshot(tmp_path, sys.executable, tmp_path / ".private")
    with pytest.raises(UsageError, match="git tracks no file"):
        snapshot(tmp_path, {}, shop())


@pytest.mark.parametrize("name", ["_categories/repo/checkout/driver.py", "_sandbox/inside/describe.py"])
def test_what_runs_on_the_users_interpreter_is_written_for_the_oldest(name):
    tree = ast.parse((resources.files("pytest_unbenchmaxxed") / name).read_text(), feature_version=(3, 7))
    assert ast.unparse(tree.body[1]) == "from __future__ import annotations"


SAMPLE = '''\
def sample(items, limit, *, key=None):
    """Größe."""
    # Why it starts so.
    found = []
    for item in sorted(items, key=key):  # é
        if (item) is not None and not item.skip:
            found.append(min(item.size, limit) + 1)
            limit -= len(item.name) * 2
        elif "é" in item.name:
            break
    if not found:
        raise ValueError(f"none of {len(items) - 1} will do")
    return found[:-1], True
    # Afterthought.


AFTER = 1
'''


@pytest.mark.parametrize(
    "saved", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("    ", "\t")]
)
def test_a_fault_changes_the_code_in_one_line_and_leaves_the_layout(saved):
    function = Module("m.py", saved).functions["sample"]
    faults = edits.faults(function)
    assert {edit.kind for edit in faults} == {
        "comparison", "arithmetic", "logic", "number", "flow", "call", "order", "argument", "omission",
    }  # fmt: skip
    for edit in faults:
        text = edits.applied([(function.module, edit)])["m.py"]
        assert ast.dump(ast.parse(text.encode())) != ast.dump(ast.parse(saved.encode()))
        changes = [line for line in difflib.ndiff(saved.split("\n"), text.split("\n")) if line[0] in "+-"]
        assert [line[0] for line in changes] in (["-"], ["-", "+"])
        assert text.count("(") <= saved.count("(") and text.count("#") == saved.count("#")
        assert "raise" not in changes[0]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_lost_body_takes_its_comments_along(end):
    function = Module("m.py", SAMPLE.replace("\n", end)).functions["sample"]
    head = SAMPLE.partition("    # Why")[0]
    expected = f"{head}    raise NotImplementedError\n\n\nAFTER = 1\n".replace("\n", end)
    assert edits.applied([(function.module, edits.emptied(function))]) == {"m.py": expected}
    assert edits.emptied(Module("m.py", "def f(): return 1\n").functions["f"]) is None


def test_any_tests_can_be_taken_out_and_leave_no_gap():
    tests = Module("t.py", TESTS).functions
    for gone in (list(tests), list(tests)[::2], list(tests)[1::2], list(tests)[-5:-1]):
        text = edits.without(tests[name] for name in gone)["t.py"]
        left = Module("t.py", text)
        assert left.tree and "\n\n\n\n" not in text and ":\n\n" not in text
        assert {name: each.text for name, each in left.functions.items()} == {
            name: each.text for name, each in tests.items() if name not in gone
        }


def test_rewording_changes_messages_and_unknown_texts_only():
    code = f'def f(x):\n    if x: raise ValueError("{WORDING}: %(x)s" % x)\n    return x["size"], "odd"\n'
    function = Module("m.py", code).functions["f"]
    text = edits.applied([(function.module, edits.reworded(function, f'"size" "{WORDING}: %(x)s"'))])["m.py"]
    assert "'size'" in text and "%(x)s" in text and "basket" not in text and "odd" not in text
    assert edits.reworded(Module("m.py", PRICES).functions["checkout"], "") is None


def test_numbers_that_nothing_else_holds_are_probed():
    function = Module("m.py", PRICES).functions["discount"]
    assert [edit.text for edit in edits.other_numbers(function, "from 100 on, or 10.5")] == ["11"]


def test_a_test_is_hidden_only_while_others_demand_as_much():
    demands = {"a": {1}, "b": {1, 2}, "c": {2}, "d": {3}}
    assert fairness.covered("abcd", demands) == ["a", "c"]
    assert fairness.covered("bacd", demands) == ["b"]
    assert fairness.covered("a", {"a": set()}) == []


def test_what_a_contestant_cannot_know():
    code = "def f(self):\n    self.known = self._own = random.random()\n    raise errors.Late\n"
    functions = list(Module("m.py", code).functions.values())
    assert fairness.unknown_names(functions, "self.known") == {"_own", "Late"}
    assert fairness.draws_at_random(functions)
    assert fairness.looks_inside("monkeypatch.setattr(m, 'g', spy)", [])
    assert fairness.looks_inside("raises(TypeError, match='operand')", ["(4, 'raised', 'TypeError')"])
    assert not fairness.looks_inside("assert token.value", ["4"])


def test_an_answer_is_traced_to_the_functions_that_it_changed():
    assert changed_functions("m.py", PRICES, PRICES.replace("return 0", "# No.\n    return 1")) == {
        "m.py::discount"
    }
    for wider in (PRICES + "RATE = 1\n", PRICES.replace("member=False", "member=True"), PRICES + "("):
        assert changed_functions("m.py", PRICES, wider) is None


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("ModuleNotFoundError: No module named 'yaml.loader'", "a dependency is missing (yaml)"),
        ("ModuleNotFoundError: No module named 'shop.secret'", "one of its own modules is missing"),
        ("importlib.metadata.PackageNotFoundError: shop", "metadata is missing"),
        ("pytest: error: unrecognized arguments: --cov=shop", "plugin is missing (for --cov)"),
        ("ConnectionRefusedError: [Errno 111] in tests/test_shop.py", "a service"),
    ],
)
def test_causes_are_named_without_the_repositorys_names(error, cause):
    [said] = obstacles.diagnosis([error], {"shop"})
    assert cause in said and "shop" not in said
