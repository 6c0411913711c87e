"""`--ubx-repo`, end to end, on a small repository."""

import json
import os
import shlex
import shutil
import sys

import pytest

from tests.support.agents import fake_cli
from tests.support.model_server import Say, in_turn
from tests.support.repositories import (
    LABELS,
    PRICES,
    SEARCH,
    UNFIT,
    environment,
    repository,
    restoring,
    running,
    shop,
    write,
)

pytestmark = [pytest.mark.heavy, pytest.mark.needs("bubblewrap", "git")]

ORIGINALS = {"src/shop/prices.py": PRICES, "src/shop/labels.py": LABELS}
CONTROLS = "control:reference,control:examples"


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("checkout")


def state(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def tasks(suite):
    return [
        json.loads(path.read_text())["record"]["task"]["data"] for path in sorted(suite.glob("tasks/*.json"))
    ]


def said(result):
    return f"{result.stdout.str()}\n{result.stderr.str()}"


def test_a_model_and_an_agent_are_graded_and_nothing_is_told_or_written(
    project, folder, monkeypatch, tmp_path_factory
):
    needs = {
        "src/shop/__init__.py": "import till\nfrom shop._version import V\n",
        "tests/test_unfit.py": UNFIT,
    }
    repository(folder, shop() | needs, {"src/shop/_version.py": "V = 1"})
    environment(folder / ".venv", {"till.py": "", "__editable__.shop.pth": f"{folder}/src"})
    fake_cli(cli := tmp_path_factory.mktemp("cli"))
    monkeypatch.setenv("PATH", f"{cli}/bin{os.pathsep}{os.environ['PATH']}")
    mend = f"{restoring(ORIGINALS)}\npython -m pytest -q tests/test_shop.py"

    def respond(request):
        if "tools" in request.body or request.body["messages"][-1]["role"] == "tool":
            return running(mend)(request)
        return Say(tool_calls=[("run", {"line": mend})])

    project.server.respond, before = respond, state(folder)
    result = project.run(
        f"--ubx-repo={folder}", "--ubx-n", "3", "--ubx-trials", "1", "-n", "2", "--junitxml=junit.xml",
        f"--ubx-models=acme/good,seventh:acme/good,{CONTROLS}", f"--ubx-harnesses={cli}/harnesses.toml",
    )  # fmt: skip
    assert project.scores == {
        "acme/good": 1,
        "seventh:acme/good": 1,
        "control:reference": 1,
        "control:examples": 0,
    }
    outputs = [each.body["messages"][-1] for each in project.server.requests]
    assert [
        "passed" in each["content"] and "failed" not in each["content"]
        for each in outputs
        if each["role"] == "tool"
    ] == [True] * 6
    assert state(folder) == before
    assert "your repository's code goes to 127.0.0.1" in said(result)
    assert {"not sealed", "may know the code, if it is public"} <= set(
        project.report["contestants"][0]["notes"]
    )
    published = [*project.path.glob("reports/**/*.*"), project.path / "junit.xml"]
    for text in (said(result).replace(str(project.path), ""), *(path.read_text() for path in published)):
        assert not any(
            name in text for name in (folder.name, "shop", "prices.py", "subtotal", "test_one_item")
        )


def test_no_copy_of_the_code_is_within_reach(project, folder):
    copies = {"build/lib/shop/prices.py": PRICES, "vendor/shop/labels.py": LABELS}
    repository(folder, shop() | copies, {"backup.txt": PRICES + LABELS})
    environment(
        folder / ".venv", shop("") | shop("other/_vendor/") | {"../../../bin/activate": PRICES + LABELS}
    )
    searches = (f"python -c {shlex.quote(SEARCH)} /usr <<'END'\n{text}END" for text in ORIGINALS.values())
    calls = [("shell", {"command": each}) for each in searches]
    project.server.respond = in_turn(Say(tool_calls=calls), "Done.")
    project.run(f"--ubx-repo={folder}", "--ubx-n=1", "--ubx-difficulty=easy", "--ubx-models=acme/good")
    [damaged] = tasks(project.suite)[0]["checkout"]["files"]
    found = [each["content"].split("\n")[0] for each in project.server.requests[-1].body["messages"][-2:]]
    assert found == [f"searched {[f'/sandbox/workspace/{name}'] * (name != damaged)}" for name in ORIGINALS]


def test_a_suite_is_the_same_at_any_size_and_outlives_its_repository(project, folder, tmp_path_factory):
    repository(folder, shop("") | {"shop/__init__.py": "import till\n"})
    site = environment(python := tmp_path_factory.mktemp("python"), {"till.py": ""})
    flags = (f"--ubx-repo={folder}", f"--ubx-repo-python={python}", "--ubx-seed", "s", "--ubx-generate")
    assert "surveying" in said(project.run(*flags, "--ubx-n", "5"))
    whole = tasks(project.suite)
    assert len({json.dumps(each["checkout"]["files"]) for each in whole}) == 5
    shutil.rmtree(project.suite)
    assert "surveying" not in said(project.run(*flags, "--ubx-n", "2"))
    shutil.rmtree(folder)
    project.run("--ubx-suite", "latest", "--ubx-n", "5", "--ubx-models", CONTROLS)
    assert tasks(project.suite) == whole
    assert project.scores == {"control:reference": 1, "control:examples": 0}

    (site / "till.py").unlink()
    result = project.run("--ubx-suite", "latest", "--ubx-models", "acme/good,control:examples")
    assert result.ret == 11 and not project.calls()
    assert "no longer passes the reference" in " ".join(said(result).split())
    environment(other := tmp_path_factory.mktemp("python"), {"till.py": ""})
    project.run(
        "--ubx-suite", "latest", "--ubx-models", "control:reference", f"--ubx-repo-python={other}/bin/python"
    )
    assert project.scores["control:reference"] == 1


def test_a_gate_stops_early_and_makes_no_more_tasks_than_it_needs(project, folder):
    numbers = range(3, 43)
    code = "".join(
        f"def times{n}(x):\n    y = x * {n} + 1\n    return y - 1 if x > 0 else y + {n}\n" for n in numbers
    )
    tests = "".join(
        f"def test_{n}_{x}():\n    assert m.times{n}({x}) == {n * x}\n" for n in numbers for x in (2, 3, 4)
    )
    repository(folder, {"m.py": code, "test_m.py": f"import m\n{tests}"})
    result = project.run(
        f"--ubx-repo={folder}", "--ubx-n", "40", "--ubx-difficulty", "easy", "--ubx-stop-early",
        "--ubx-models", CONTROLS, "--ubx-baseline", "control:reference",
    )  # fmt: skip
    assert result.ret == 1 and 0 < len(tasks(project.suite)) < 40


def test_a_reviewer_is_named_and_asked(project, folder):
    project.server.respond = lambda request: f"```python\n{PRICES}{LABELS}```"
    result = project.run(
        f"--ubx-repo={repository(folder, shop())}",
        "--ubx-n",
        "2",
        "--ubx-reviewer",
        "zen/reviewer",
        "--ubx-models",
        "control:reference",
    )
    assert "the reviewer zen/reviewer" in said(result) and project.calls() == {"zen/reviewer": 2}
    assert project.report["validation"]["checks"]["blind_solve"] == {"passed": 2}


SERVICE = (
    "import socket, pytest\n@pytest.fixture(autouse=True)\ndef db():\n" + UNFIT.partition("service():\n")[2]
)
ELSEWHERE = "import sys, types\nsys.modules['shop'] = m = types.ModuleType('shop')\n"
ELSEWHERE += "m.__file__ = '/usr/shop.py'\nm.__path__ = ['src/shop']\n"


@pytest.mark.parametrize(
    ("files", "flags", "why"),
    [
        (ORIGINALS, (), "it has no tests"),
        (
            shop() | {"src/shop/__init__.py": "import absent_package"},
            (),
            "dependency is missing (absent_package)",
        ),
        (shop() | {"conftest.py": "import absent_package"}, (), "dependency is missing (absent_package)"),
        (shop() | {"conftest.py": SERVICE}, (), "need the network or a service"),
        (shop() | {"conftest.py": ELSEWHERE}, (), "import another copy"),
        (shop() | {"pytest.ini": "[pytest]\naddopts = --absent"}, (), "plugin is missing (for --absent)"),
        ({"test_it.py": "def test():\n    pass\n"}, (), "no function that could be damaged"),
        (
            {
                "m.py": "def f():\n    return 1\n",
                "test_m.py": "import m\ndef test():\n    assert m.f() == 1\n",
            },
            (),
            "gives only 2 tasks",
        ),
        (shop(), ("--ubx-repo-python=absent/python",), "the interpreter does not run"),
        (shop(), ("--ubx-teacher=acme/teacher",), "leave out --ubx-teacher"),
    ],
)
def test_a_repository_that_cannot_be_used_says_why(project, folder, files, flags, why):
    result = project.run(f"--ubx-repo={repository(folder, files)}", "--ubx-models", "acme/good", *flags)
    assert (result.ret, project.calls()) == (4, {})
    assert why in said(result)


def test_an_interpreter_without_pytest_is_refused(project, folder):
    environment(repository(folder, shop()) / ".venv", with_pytest=False)
    result = project.run(f"--ubx-repo={folder}", "--ubx-generate")
    assert result.ret == 4 and "has no pytest" in said(result)


def pack(folder, module):
    seed = f"```python\n# calc.py\nimport {module}\nN = 1\n```"
    expected = (
        "**grading method:** unit test\n## Held-out test suite\n```python\n# test_calc.py\nimport calc\n"
    )
    files = {
        "tasks/c/one.md": f"## Instruction\nMake it 2.\n## Environment\n{seed}\n",
        "expected/c/one.md": f"{expected}def test():\n    assert calc.N == 2\n```\n",
        "solutions/c/one.sh": "sed -i s/1/2/ calc.py",
    }
    return f"--ubx-tasks={write(folder, files)}", "--ubx-models", CONTROLS


def test_a_pack_gets_an_interpreter(project, folder, tmp_path_factory):
    result = project.run(*pack(folder, "till"))
    assert result.ret == 4 and "lacks (till): name an interpreter that has it with --ubx-repo-python" in said(
        result
    )
    environment(python := tmp_path_factory.mktemp("python"), {"till.py": ""})
    for module, flags in (
        ("till", [f"--ubx-repo-python={python}/bin/python"]),
        ("numpy", []),
        ("numpy", [f"--ubx-repo-python={sys.executable}"]),
    ):
        assert project.run(*pack(folder, module), *flags).ret == 0
        assert project.scores == {"control:reference": 1, "control:examples": 0}
