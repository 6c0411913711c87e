"""Finds second copies of a project's modules: installed, built, vendored or archived ones."""

import io
import os
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

ZIPS = (".whl", ".egg", ".zip", ".pyz", ".pex")
TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_NO_PYTHON = {"__pycache__", "include", "locale", "man", "icons", "fonts", "zoneinfo", "terminfo"}
_SHORTEST_LINE = 16
_FEWEST_LINES = 3
_SHARE = 0.4
_MANY_LINES = 30
"""So many in common make a copy, however much a module has grown since."""


def telling_lines(text: str) -> set[str]:
    """Those that two files hardly share by chance."""
    lines = map(str.strip, text.split("\n"))
    return {
        line
        for line in lines
        if len(line) >= _SHORTEST_LINE and not line.startswith(("#", "import ", "from "))
    }


class Originals:
    def __init__(self, modules: Mapping[str, str]) -> None:
        """`modules` holds the text of each, by its path."""
        self._texts = modules
        self._by_name: dict[str, dict[str, set[str]]] = defaultdict(dict)
        for path, text in modules.items():
            self._by_name[PurePosixPath(path).name][path] = telling_lines(text)

    def copied_by(self, name: str, text: str) -> list[str]:
        """The modules of which a file of this name is some version."""
        lines = telling_lines(text) if name in self._by_name else set()
        return [
            path
            for path, own in self._by_name.get(name, {}).items()
            if len(own & lines) >= max(_FEWEST_LINES, min(_MANY_LINES, _SHARE * len(own)))
            or (own and text == self._texts[path])
        ]

    def are_archived_in(self, name: str, archive: Path | bytes) -> bool:
        with suppress(OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, tarfile.TarError):
            return any(self.copied_by(*member) for member in self._members(name, archive))
        return False

    def search(self, folders: Iterable[Path]) -> Iterator[tuple[Path, str | None]]:
        """Each copy under the folders, with the module that it copies; None for an archive."""
        for top in folders:
            for folder, subfolders, names in os.walk(top):
                subfolders[:] = [each for each in subfolders if each not in _NO_PYTHON]
                for name in names:
                    if name in self._by_name:
                        with suppress(OSError):
                            text = Path(folder, name).read_text(encoding="utf-8", errors="replace")
                            yield from ((Path(folder, name), each) for each in self.copied_by(name, text))
                    elif name.endswith(ZIPS) and self.are_archived_in(name, Path(folder, name)):
                        yield Path(folder, name), None

    def _members(self, name: str, archive: Path | bytes) -> Iterator[tuple[str, str]]:
        with archive.open("rb") if isinstance(archive, Path) else io.BytesIO(archive) as file:
            if name.endswith(ZIPS):
                with zipfile.ZipFile(file) as zipped:
                    for path in zipped.namelist():
                        if (member := PurePosixPath(path).name) in self._by_name:
                            yield member, zipped.read(path).decode(errors="replace")
                return
            with tarfile.open(fileobj=file) as tarred:
                for entry in tarred:
                    member = PurePosixPath(entry.name).name
                    if member in self._by_name and entry.isfile() and (content := tarred.extractfile(entry)):
                        yield member, content.read().decode(errors="replace")
