"""A twin must not read like its original, yet must tell a contestant about as much."""

import re

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._studies.twins.statement import Statement, descriptions, is_coined, parameters_of

MAX_SHARED = 0.3
"""The share of the original's three-word phrases that may come back."""
_COPIED_RUN = 10
_SPARE_WORDS = 50
_DATA_SETS = re.compile(r"\b(?:human[-_ ]?eval|mbpp)\b", re.I)
_NOT_WORDING = re.compile(r">>>.*|\bwrite an? (?:python )?function(?: to| that)?|\b(?:true|false|none)\b")


def max_words(original: Statement) -> int:
    return 2 * len(_words(original)) + _SPARE_WORDS


def require_disguised(original: Statement, twin: Statement) -> float:
    """Returns the share of the original's phrases that the twin repeats."""
    kept = _kept_names(original, twin)
    if kept:
        raise Rejected("twin gives away the original's name", f"Do not use: {', '.join(kept)}.")
    phrases = _phrases(original, 3)
    repeated = phrases & _phrases(twin, 3)
    share = len(repeated) / max(len(phrases), 1)
    copied = _phrases(original, _COPIED_RUN) & _phrases(twin, _COPIED_RUN)
    if copied or (share > MAX_SHARED and len(repeated) > 1):
        raise Rejected(
            "twin repeats the original's wording",
            f"Tell it in your own words. From the original: {'; '.join(sorted(copied or repeated)[:10])}.",
        )
    return share


def require_as_informative(original: Statement, twin: Statement, checked_examples: int) -> None:
    shown = original.examples()
    spare = 1 if shown else 0
    too_few = checked_examples < max(shown - spare, spare)
    if too_few or checked_examples > shown + spare or twin.worked_cases() > original.worked_cases() + spare:
        raise Rejected(
            "twin shows another number of examples",
            f"Show {shown} examples, as the original does. Write none except after `>>>`.",
        )
    if len(_words(twin)) > max_words(original):
        raise Rejected(
            "twin is much longer than the original",
            f"The description has {len(_words(twin))} words. Use at most {max_words(original)}.",
        )


def _kept_names(original: Statement, twin: Statement) -> list[str]:
    spec = twin.spec()
    kept = _DATA_SETS.findall(spec)
    for name in original.functions():
        # `median` is free as a word, but `is_prime` is given away by `isPrime` and `is_prime_day` too.
        parts = "_?".join(map(re.escape, filter(None, re.split(r"_|(?<=[a-z])(?=[A-Z])", name))))
        pattern = rf"(?<![a-z]){parts}(?![a-z])" if is_coined(name) else rf"(?<![\w.]){parts}\("
        if re.search(pattern, spec, re.I) or name.lower() in twin.function.lower().split("_"):
            kept.append(name)
    old, new = (set(parameters_of(each.functions()[each.function])) for each in (original, twin))
    return [*kept, *sorted(old & new)]


def _words(statement: Statement) -> list[str]:
    """A helper's docstring counts too: in some problems it says more than the function's own."""
    docstrings = [str(each.value) for node in statement.functions().values() for each in descriptions(node)]
    text = statement.text or "\n".join(docstrings)
    return re.findall(r"[^\W\d_]+", _NOT_WORDING.sub(" ", text.casefold()))


def _phrases(statement: Statement, length: int) -> set[str]:
    words = _words(statement)
    return {" ".join(words[start : start + length]) for start in range(len(words) - length + 1)}
