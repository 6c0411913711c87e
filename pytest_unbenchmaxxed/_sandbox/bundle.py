"""The server as something to send down a pipe, so that it needs no file of this package."""

import marshal
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._values import MAX_DEPTH

_ROOT = Path(__file__).parent.parent
_INSIDE = _ROOT / "_sandbox" / "inside"
_PACKAGES = (_ROOT, _ROOT / "_sandbox", _INSIDE)

_BOOTSTRAP = """
import marshal, sys
from _frozen_importlib import ModuleSpec
if sys.version_info < (3, 11):
    sys.exit("Python 3.11 or later is needed")
def read(size, stream=open(0, "rb", 0, closefd=False)):
    data = b""
    while len(data) < size:
        data += stream.read(size - len(data)) or sys.exit()
    return data
modules, entry, settings = marshal.loads(read(int.from_bytes(read(8), "little")))
code = lambda module: marshal.loads(module) if isinstance(module, bytes) else module
class Importer:
    find_spec = lambda name, *_: ModuleSpec(name, Importer, is_package=True) if name in modules else None
    create_module = lambda spec: None
    exec_module = lambda module: exec(code(modules[module.__name__]), vars(module))
sys.meta_path.insert(0, Importer)
sys.path[:] = filter(None, sys.path)
program = __import__("pytest_unbenchmaxxed._sandbox.inside." + entry, fromlist=["main"])
program.main(dict(settings, modules=modules))
"""
# On one line, which every shell and engine passes on unchanged.
PYTHON_ARGUMENTS = ("-S", "-s", "-B", "-X", "utf8", "-c", f"exec({_BOOTSTRAP!r})")


def _name(path: Path) -> str:
    return ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts)


@cache
def greeting(kind: str) -> bytes:
    """The first message. Only a container's Python may be of another version, and so needs source text."""
    modules: dict[str, object] = dict.fromkeys(map(_name, _PACKAGES), "")
    for path in (_ROOT / "_values.py", _ROOT / "_sandbox" / "limits.py", *_INSIDE.glob("[!_]*.py")):
        name = _name(path)
        loader = SourceFileLoader(name, str(path))
        # Compiled code is wrapped in this Python's own format: the pipe's older one cannot hold all of it.
        modules[name] = (
            loader.get_source(name) if kind == "container" else marshal.dumps(loader.get_code(name))
        )
    script = (_INSIDE / "runner.js").read_text(encoding="utf-8")
    settings = {"kind": kind, "node_runner": [script, str(MAX_VALUE_BYTES), str(MAX_DEPTH)]}
    return wire.pack((modules, "supervisor", settings))
