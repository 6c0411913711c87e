"""Tells a repository's tests from its own modules, and finds the folders that those are imported from."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from pytest_unbenchmaxxed._sandbox.copies import Originals
from pytest_unbenchmaxxed._sandbox.environments import Interpreter

BUILT = {"build", "dist", "_build", "_modules", "htmlcov", "site-packages"}
_VENDORED = {"vendor", "_vendor", "vendored", "_vendored", "third_party", "thirdparty", "extern", "externals"}
_ASIDE = {*BUILT, *_VENDORED, "doc", "docs", "example", "examples", "node_modules", "tests", "test"}
_TEST = re.compile(r"(?:test_.*|.*_tests?|tests?|conftest)\.py")
_IMPORT = re.compile(
    r"(?:^\ufeff?|;)[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))"
    r"""|\b(?:importorskip|import_module|__import__)\(\s*["'](\w+)""",
    re.M,
)
_STATEMENT = re.compile(r"^\ufeff?[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import\b(?:[ \t]*\([^)]*|.*)", re.M)
_JUDGES = re.compile(
    r"^\ufeff?(?:from|import) (?:pytest|unittest)\b|\bdef _?assert"
    r"|\bdef _?(?:check|expect|verify).*\n(?:[ \t\r].*\n|\n)*?[ \t]+assert\b",
    re.M,
)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_PYTEST_SECTION = re.compile(r"^\[(?:tool[.:])?pytest\b", re.M)


class Layout:
    def __init__(self, files: Mapping[str, str], project: Path, python: Interpreter) -> None:
        self._files, self._python = files, python
        modules = [PurePosixPath(name) for name in files if name.endswith(".py")]
        self.tests = [str(path) for path in modules if self._is_test(path)]
        self._projects = {
            path.parent
            for path in map(PurePosixPath, files)
            if path.name in _PROJECT_FILES and _ASIDE.isdisjoint(path.parts)
        }
        linked = [*python.linked, *(path.parent for path in python.mapped.values())]
        self._linked = {
            PurePosixPath(each.relative_to(project)) for each in linked if each.is_relative_to(project)
        }
        # The modules that each name would import from each folder.
        self._offers: dict[str, dict[PurePosixPath, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in modules:
            for root in path.parents if not self._is_test(path) else ():
                self._offers[path.relative_to(root).parts[0].removesuffix(".py")][root].append(str(path))
        self.packages = self._imported()
        """The folder that each of the project's own top-level names is imported from."""
        self.roots = tuple(
            sorted({str(root) for root in self.packages.values()}, key=lambda each: (-len(each), each))
        )
        own = {
            path
            for name, root in self.packages.items()
            for path in self._offers[name][root]
            if _VENDORED.isdisjoint(PurePosixPath(path).relative_to(root).parts)
        }
        helpers = self._helpers(own)
        self.tests += sorted(helpers)
        self.sources = tuple(sorted(own - helpers))
        self._project = project

    def own_names(self) -> set[str]:
        """The top-level names that the project may import from its own folders, tracked or not."""
        folders = {".", *self.roots, *(str(PurePosixPath(test).parent) for test in self.tests)}
        found = (
            path
            for folder in folders
            for pattern in ("*.py", "*/__init__.py")
            for path in (self._project / folder).glob(pattern)
        )
        return {
            *self.packages,
            *(path.parent.name if path.stem == "__init__" else path.stem for path in found),
        }

    @property
    def folder(self) -> str:
        """Where to start pytest: at the top, unless the tests all lie in a project below it."""
        if any(_PYTEST_SECTION.search(self._files.get(name, "")) for name in _PROJECT_FILES):
            return "."
        tests = [
            path for path in map(PurePosixPath, self.tests) if (BUILT | _VENDORED).isdisjoint(path.parts)
        ]
        holding = (each for each in self._projects if all(test.is_relative_to(each) for test in tests))
        return str(max(holding, key=lambda each: len(each.parts), default="."))

    def _is_package(self, folder: PurePosixPath) -> bool:
        return str(folder / "__init__.py") in self._files

    def _is_test(self, path: PurePosixPath) -> bool:
        """A package's own `testing` is a part of what it offers."""
        return bool(_TEST.fullmatch(path.name)) or any(
            folder.name in ("test", "tests")
            or (folder.name == "testing" and not self._is_package(folder.parent))
            for folder in path.parents
        )

    def _helpers(self, own: set[str]) -> set[str]:
        """The modules beside the code that judge for the tests, and that the code itself never imports."""
        words = {
            path: set(re.findall(r"\w+", " ".join(_STATEMENT.findall(self._files[path])))) for path in own
        }
        judging = {
            path
            for path in own
            if _JUDGES.search(self._files[path]) and not re.search(r"(?:^|/)(?:pytest|__init__)", path)
        }
        used = set().union(*(words[path] for path in own - judging))
        helpers = {path for path in judging if PurePosixPath(path).stem not in used}
        # In a project that is itself a tool for tests, they are the code.
        return helpers if any("def " in self._files[path] for path in own - helpers) else set()

    def _imported(self) -> dict[str, PurePosixPath]:
        """Follows the imports from the tests on."""
        # Tests within a package may import it by dots alone.
        around = (PurePosixPath(test).parents for test in self.tests)
        wanted = [folder.name for folders in around for folder in folders if self._is_package(folder)]
        wanted += self._imports(self.tests)
        found, seen = {}, set(sys.stdlib_module_names)
        for name in wanted:
            if name not in seen and name in self._offers and (root := self._root_of(name)):
                found[name] = root
                wanted += self._imports(self._offers[name][root])
            seen.add(name)
        return found

    def _imports(self, paths: Iterable[str]) -> list[str]:
        statements = (each for path in paths for each in _IMPORT.findall(self._files[path]))
        names = (part.split() for found in statements for part in "".join(found).split(","))
        return list(dict.fromkeys(words[0].partition(".")[0] for words in names if words))

    def _root_of(self, name: str) -> PurePosixPath | None:
        usual = {PurePosixPath(), *self._projects}
        usual |= {folder / "src" for folder in usual}

        def rank(root: PurePosixPath) -> tuple[object, ...]:
            is_namespace = not self._is_package(root / name) and f"{root / name}.py" not in self._files
            return root not in self._linked, is_namespace, root not in usual, len(root.parts), root

        for root in sorted(self._offers[name], key=rank):
            if root in self._linked or root in usual:
                return root
            if _ASIDE.isdisjoint(root.parts) and not self._is_package(root) and self._is_own(name, root):
                return root
        return None

    def _is_own(self, name: str, root: PurePosixPath) -> bool:
        """Not if an installed package has that name, unless that is a copy."""
        installed = self._python.entries.get(name) or self._python.entries.get(f"{name}.py")
        if installed is None:
            return True
        originals = Originals({path: self._files[path] for path in self._offers[name][root]})
        if installed.is_file():
            return bool(
                originals.copied_by(installed.name, installed.read_text(encoding="utf-8", errors="replace"))
            )
        return any(originals.search([installed]))
