"""Writes the manual's table of options: python -m pytest_unbenchmaxxed._config.reference docs/options.md"""

import re
import sys
from pathlib import Path

from pytest_unbenchmaxxed._config.settings import FLAGS

_HEADER = "| Flag | Meaning | Variable |\n|---|---|---|\n"


def refreshed(page: str) -> str:
    """The page, with its table as the declarations have it now."""
    before, header, after = page.partition(_HEADER)
    if not header:
        raise ValueError(f"the page has no table that starts with {_HEADER!r}")
    rows = []
    for option in FLAGS:
        usage = " ".join(filter(None, (option.flag, option.metavar)))
        # A summary that starts with a list of values keeps their case.
        meaning = re.sub(r"^\w(?!\w*,)", lambda first: first[0].upper(), option.summary)
        variable = "flag only" if option.only else f"`{option.variable}`"
        rows.append(f"| `{usage}` | {meaning} | {variable} |\n")
    return before + header + "".join(rows) + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(refreshed(file.read_text(encoding="utf-8")), encoding="utf-8")
