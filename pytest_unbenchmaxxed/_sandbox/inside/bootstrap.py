"""The `-c` of a server and of a zygote: reads the modules from its input, and starts the one named there."""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec  # Already loaded, unlike `importlib`.


def read(size: int) -> bytes:
    """Unbuffered, since what follows is for the module."""
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


class Importer:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in modules else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: object) -> None:
        code = modules[vars(module)["__name__"]]
        exec(marshal.loads(code) if isinstance(code, bytes) else code, vars(module))


if __name__ == "__main__":
    modules, entry, settings = marshal.loads(read(int.from_bytes(read(8), "little")))
    sys.meta_path.insert(0, Importer())
    sys.path[:] = filter(None, sys.path)
    program = __import__(f"pytest_unbenchmaxxed._sandbox.inside.{entry}", fromlist=["main"])
    program.main(dict(settings, modules=modules))
