"""Runs in the sandbox. A teacher is shown its tracebacks, and saved replies go by them: move no line."""
import contextlib, itertools, json, random, sys
function, seed = sys.argv[1:]
scope: dict = {"__name__": "task"}  # type: ignore[type-arg]
with contextlib.redirect_stdout(sys.stderr):
    exec(compile(sys.stdin.read(), "<task>", "exec"), scope)
    made = scope[function](random.Random(seed))
    made = made if isinstance(made, dict) else list(itertools.islice(made, 60))
json.dump(made, sys.stdout)
# ruff: noqa: E401, I001
