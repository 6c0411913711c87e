"""Checks that a task file's constraints can be met, and are not met by chance."""

from statistics import fmean

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.authoring import Weaknesses, read_json
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.writing import prompts
from pytest_unbenchmaxxed._categories.writing.constraints import CONSTRAINTS, Constraint
from pytest_unbenchmaxxed._categories.writing.floor import GENERIC
from pytest_unbenchmaxxed._categories.writing.guard import degeneracy
from pytest_unbenchmaxxed._categories.writing.text import Text, extract, tagged
from pytest_unbenchmaxxed._records import Record, Task

FEWEST_WORDS = 10
FEWEST_KINDS = 6
MAX_CHANCE = 0.25


class Brief(Record):
    """A writing task's `Task.data`."""

    constraints: list[Constraint]
    witness: str
    fewest_words: int


def build(source: str, tests: int, own: bool) -> Task:
    file = taskfile.parse(source)
    spec = file.section("Spec", until=["Constraints", "Witness"])
    constraints = read_json(file.code("Constraints"), CONSTRAINTS, "constraints")
    witness = extract(tagged(file.code("Witness"))).strip()
    if not own and len(constraints) != tests:
        raise Rejected("wrong number of constraints", f"Give exactly {tests}, not {len(constraints)}.")
    fewest_words = max(FEWEST_WORDS, len(Text(witness).words) // 10 * 5)
    brief = Brief(constraints=constraints, witness=witness, fewest_words=fewest_words)
    prompt = prompts.contestant(spec, constraints, fewest_words)
    _check_witness(brief, prompt)
    weaknesses = Weaknesses(own)
    if len({each.wording() for each in constraints}) < len(constraints):
        weaknesses.add("a constraint is repeated", "Make every constraint different.")
    if len({each.kind for each in constraints}) < min(FEWEST_KINDS, len(constraints)):
        weaknesses.add("too few kinds of constraint", f"Use at least {FEWEST_KINDS} kinds.")
    chance = fmean(each.judge(text)[0] for text in map(Text, GENERIC) for each in constraints)
    if chance > MAX_CHANCE:
        weaknesses.add("generic prose meets too many constraints", "Tighten those that any text would meet.")
    family = file.fields.get("family")
    return Task(
        prompt=prompt,
        tests=len(constraints),
        data=brief.model_dump(mode="json"),
        # All tasks word their constraints alike; the witness is what tells them apart.
        spec=f"{spec}\n\n{witness}",
        checks={"chance": round(chance, 3)},
        features={"family": family} if family else {},
        weaknesses=weaknesses.found,
    )


def misses(brief: Brief, text: Text) -> dict[int, str]:
    """By number, each constraint that the text breaks, with what was found."""
    judged = ((number, each, *each.judge(text)) for number, each in enumerate(brief.constraints, 1))
    return {
        number: f"{each.wording()} Found: {found!r:.300}" for number, each, met, found in judged if not met
    }


def _check_witness(brief: Brief, prompt: str) -> None:
    text = Text(brief.witness)
    if why := degeneracy(text, brief.fewest_words, prompt):
        raise Rejected(f"witness is degenerate: {why}")
    if missed := misses(brief, text):
        lines = [f"Constraint {number}: {miss}" for number, miss in missed.items()]
        raise Rejected("witness breaks a constraint", "\n".join(["The witness breaks:", *lines]))
