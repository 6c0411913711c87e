"""Prints what an interpreter has. It is passed as source to the user's own Python, which may be 3.7."""

from __future__ import annotations

import json
import os
import site
import sys
import sysconfig
from typing import Any


def mapped_by_finders() -> dict[str, str]:
    """setuptools installs a flat project as a module that maps its names to their places."""
    finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    return {name: place for module in finders for name, place in getattr(module, "MAPPING", {}).items()}


def description() -> dict[str, Any]:
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    return {
        "version": sys.version_info[:2],
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base": sys.base_prefix,
        "stdlib": [sysconfig.get_path(name, vars=base) for name in ("stdlib", "platstdlib")],
        "sites": [*site.getsitepackages(), site.getusersitepackages()],
        "path": [entry for entry in sys.path if os.path.isabs(entry) and os.path.isdir(entry)],
        "mapped": mapped_by_finders(),
    }


if __name__ == "__main__":
    print("\n" + json.dumps(description()))
