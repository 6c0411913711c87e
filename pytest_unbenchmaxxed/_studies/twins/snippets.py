"""Functions whose text becomes part of a twin, and runs in the sandbox. Leave that text as it is.

`_languages.python.snippets` says why, and why they look as they do.
"""

# fmt: off
# ruff: noqa: F821
# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code="name-defined"

from pytest_unbenchmaxxed._languages.python.snippets import text_of


def map_input(*arguments):
    return [*arguments]

def restore_input(*arguments):
    return [*arguments]

def map_output(result):
    return result

def restore_output(result):
    return result

IDENTITY = text_of(map_input, restore_input, map_output, restore_output).lstrip()
"""The mapping of a twin that is only renamed."""


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(f"{value:.12g}")
    return [*map(_plain, value)] if isinstance(value, (list, tuple)) else value

def ubx_judge(test, result):
    restored = _mapping["restore_output"](result)
    # `result == "open"` restores any nonsense to False, which the checks might accept.
    assert _plain(_mapping["map_output"](restored)) == _plain(result)
    return _checks["ubx_judge"](test, restored)


def judge_through(mapping: str, judge: str) -> str:
    """The original's own checks, applied to a twin's result, so that both are graded as leniently."""
    if not judge or mapping == IDENTITY:
        return judge
    # Each part has its own namespace: a data set's checks may use any name.
    scopes = '_checks, _mapping = {"__name__": __name__}, {}'
    return f"{scopes}\nexec({judge!r}, _checks)\nexec({mapping!r}, _mapping)\n{text_of(_plain, ubx_judge)}"
