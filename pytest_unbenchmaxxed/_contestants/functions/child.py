"""The process in which a user's function is called once: `python -P child.py DESCRIPTOR MODULE:NAME`.

It reads one line from that socket, the prompt or null for only a check, and writes lines of JSON back.
It imports nothing of this package, whose dependencies need not suit the user's code.
"""

import hashlib
import importlib
import inspect
import json
import numbers
import os
import signal
import socket
import sys
import sysconfig
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any


class Unfit(Exception):
    """Says, in words that are safe to publish, why the function cannot be called."""


def load(target: str) -> Callable[[str], object]:
    module, _, names = target.partition(":")
    try:
        found: Any = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            raise Unfit(f"there is no module {module} in {os.getcwd()}") from error
        raise Unfit(f"it imports {error.name}, which {sys.executable} does not have") from error
    for name in names.split("."):
        if not hasattr(found, name):
            raise Unfit(f"{getattr(sys.modules[module], '__file__', module)} has no {names}")
        found = getattr(found, name)
    try:
        with suppress(ValueError):  # Some callables have no signature.
            inspect.signature(found).bind("")
    except TypeError:
        raise Unfit("it must be a function that takes one argument, the prompt") from None
    return found  # type: ignore[no-any-return]


def call(function: Callable[[str], object], prompt: str) -> dict[str, object]:
    returned = function(prompt)
    if inspect.isawaitable(returned):
        import asyncio  # Slow to import, and most functions are plain.

        async def wait(awaitable: Awaitable[object]) -> object:
            return await awaitable

        returned = asyncio.run(wait(returned))
    fields = returned if isinstance(returned, Mapping) else {"text": returned}
    if not isinstance(fields.get("text"), str):
        print(f"it returned {returned!r}", file=sys.stderr)
        return {"shapeless": type(returned).__name__}
    return {"returned": {str(name): plain(value) for name, value in fields.items() if value is not None}}


def plain(value: Any) -> object:
    """Decimals and numpy's numbers become floats."""
    if isinstance(value, str | int):
        return value
    return float(value) if isinstance(value, numbers.Number) else type(value).__name__  # type: ignore[arg-type]


def own_code(folder: str, target: str, known: Mapping[str, str]) -> dict[str, str]:
    """A digest of each loaded module that is the function's or is no library, by its path from `folder`."""
    standard, home = sysconfig.get_path("stdlib") + os.sep, target.partition(":")[0].partition(".")[0]
    digests = dict(known)
    for name, module in list(sys.modules.items()):
        # Not `getattr`, which would wake lazy modules.
        file = inspect.getattr_static(module, "__file__", None)
        if not isinstance(file, str) or file == __file__ or not os.path.isabs(file):
            continue
        is_library = file.startswith(standard) or {"site-packages", "dist-packages"} & set(file.split(os.sep))
        if name.partition(".")[0] != home and is_library:
            continue
        path = os.path.relpath(file, folder) if file.startswith(folder + os.sep) else file
        if path not in digests:
            with suppress(OSError), open(file, "rb") as source:
                digests[path] = hashlib.file_digest(source, "sha256").hexdigest()
    return digests


def main() -> None:
    channel, target, folder = socket.socket(fileno=int(sys.argv[1])), sys.argv[2], os.getcwd()
    channel.set_inheritable(False)
    prompt = json.loads(channel.makefile("rb").readline())
    sys.argv[:], sys.path[:0] = [target], [folder]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    def end_with_the_run() -> None:
        """After a `kill -9` of the run, nobody would stop a function that goes on spending."""
        with suppress(OSError):
            channel.recv(1)
        os.killpg(0, signal.SIGKILL)

    def send(**fields: object) -> None:
        channel.sendall(json.dumps(fields).encode() + b"\n")

    threading.Thread(target=end_with_the_run, daemon=True).start()
    try:
        function = load(target)
        send(loaded=True, code=(code := own_code(folder, target, {})))
        outcome = {} if prompt is None else call(function, prompt)
        send(done=True, code=own_code(folder, target, code), **outcome)
    except BaseException as error:
        traceback.print_exc()
        send(
            done=True,
            **{"unfit": str(error)} if isinstance(error, Unfit) else {"raised": type(error).__name__},
        )


if __name__ == "__main__":
    main()
