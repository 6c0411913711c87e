"""Rules whose code lands in several places of a program."""

import re
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.functions.families.composition import fill, lines


class Clause:
    """A sentence of the spec, and the code it adds to each named slot of the family's templates."""

    def __init__(self, sentence: str = "", /, **slots: str) -> None:
        self.sentence = sentence
        self.slots = slots


def gather(clauses: Sequence[Clause], slot: str) -> list[str]:
    """What the clauses put in a slot, in order. A part that several of them need appears once."""
    return list(dict.fromkeys(clause.slots[slot] for clause in clauses if slot in clause.slots))


def assemble(template: str, clauses: Sequence[Clause], /, **parts: object) -> str:
    """Fill a template: from `parts` where they name the slot, otherwise from the clauses."""
    slots = {name: lines(gather(clauses, name)) for name in re.findall(r"\$(\w+)", template)}
    return fill(template, **(slots | parts))
