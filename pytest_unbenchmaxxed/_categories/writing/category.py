"""Constrained writing. Each constraint is a hidden test: it can be met, but not by chance."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from statistics import fmean

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import Ask, Weaknesses, audit, list_misses, read_json
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Miss, Rejected
from pytest_unbenchmaxxed._categories.writing import prompts
from pytest_unbenchmaxxed._english.constraints import CONSTRAINTS, Constraint
from pytest_unbenchmaxxed._english.text import GENERIC, KNOWN, NOUNS, WORD, Text, letters
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Record, Task, Verdict
from pytest_unbenchmaxxed._replies import read_text
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

CONSTRAINTS_A_TASK = 10
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "UNNATURAL": "witness is not real English"}
_TRIED_SLIPS = 50


class WritingBrief(Record):
    """A writing task's `Task.data`."""

    constraints: list[Constraint]
    witness: str
    fewest_words: int


class WritingCategory(Category):
    name = "writing"
    description = "Write a text under interacting constraints; code checks each one."
    group = "reasoning"

    def test_count(self, requested: int) -> int:
        return CONSTRAINTS_A_TASK

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(recipe, tests)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return build(source, tests, own)

    def review(self, task: Task, recipe: Recipe, ask: Ask, sandbox: Sandbox) -> Task:
        witness = WritingBrief.model_validate(task.data).witness
        return audit(task, ask, prompts.audit(task.prompt, witness), _OBJECTIONS)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        brief = WritingBrief.model_validate(task.data)
        if name == "examples":
            return Answer(text=tagged(GENERIC[0]))
        return Answer(text=tagged(brief.witness if name == "reference" else _slipped(brief, seed)))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        brief, text = WritingBrief.model_validate(task.data), Text(extract(answer.text))
        if degeneracy(text, brief.fewest_words, task.prompt):
            return [Outcome(verdict="wrong" if text.words else "no-code")] * task.tests
        return [Outcome(verdict="pass" if each.judge(text)[0] else "wrong") for each in brief.constraints]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        brief, text = WritingBrief.model_validate(task.data), Text(extract(answer.text))
        if why := degeneracy(text, brief.fewest_words, task.prompt):
            return f"The text fails every hidden test, since {why}."
        return list_misses(task, misses(brief, text))

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        brief, text = WritingBrief.model_validate(task.data), Text(extract(answer.text))
        if why := degeneracy(text, brief.fewest_words, task.prompt):
            return [Miss(note=f"The text fails every hidden test, since {why}.")]
        judged = ((number, each, *each.judge(text)) for number, each in enumerate(brief.constraints, 1))
        return [
            Miss(number, expected=each.wording(), got=f"{found!r:.300}")
            for number, each, met, found in judged
            if not met
        ]

    def graded_text(self, task: Task, answer: Answer) -> tuple[str, str]:
        return extract(answer.text), ""


def _slipped(brief: WritingBrief, seed: str) -> str:
    """The witness with one word replaced, so that it breaks some constraints but at most half."""
    rng, witness = stream(seed, "slip"), brief.witness
    words = list(re.finditer(r"[^\W\d_]+", witness))
    slips = [
        f"{witness[: word.start()]}{rng.choice(NOUNS)}{witness[word.end() :]}"
        for word in rng.choices(words, k=_TRIED_SLIPS)
    ]
    fitting = (slip for slip in slips if 0 < 2 * len(misses(brief, Text(slip))) <= len(brief.constraints))
    return next(fitting, f"{witness}\n\n{GENERIC[0]}")


FEWEST_WORDS = 10
FEWEST_KINDS = 6
MAX_CHANCE = 0.25
MAX_CHARACTERS = 20_000
_LONG = 8
_PHRASE = 4
_UNPRONOUNCEABLE = re.compile(r"[^a-z]|^[^aeiouy]+$|[^aeiouy]{6}|(.)\1\1|q[^u]|[aeiou]{4}|^[b-hj-z]$")
_ENDING = re.compile(r"(?:'s|s|es|d|ed|ing|ly|er)$")


def build(source: str, tests: int, own: bool) -> Task:
    file = taskfile.parse(source)
    spec = file.section("Spec", until=["Constraints", "Witness"])
    constraints = read_json(file.code("Constraints"), CONSTRAINTS, "constraints")
    witness = extract(tagged(file.code("Witness"))).strip()
    if not own and len(constraints) != tests:
        raise Rejected("wrong number of constraints", f"Give exactly {tests}, not {len(constraints)}.")
    fewest_words = max(FEWEST_WORDS, len(Text(witness).words) // 10 * 5)
    brief = WritingBrief(constraints=constraints, witness=witness, fewest_words=fewest_words)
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


def misses(brief: WritingBrief, text: Text) -> dict[int, str]:
    """By number, each constraint that the text breaks, with what was found."""
    judged = ((number, each, *each.judge(text)) for number, each in enumerate(brief.constraints, 1))
    return {
        number: f"{each.wording()} Found: {found!r:.300}" for number, each, met, found in judged if not met
    }


def _check_witness(brief: WritingBrief, prompt: str) -> None:
    text = Text(brief.witness)
    if why := degeneracy(text, brief.fewest_words, prompt):
        raise Rejected(f"witness is degenerate: {why}")
    if missed := misses(brief, text):
        lines = [f"Constraint {number}: {miss}" for number, miss in missed.items()]
        raise Rejected("witness breaks a constraint", "\n".join(["The witness breaks:", *lines]))


def tagged(text: str) -> str:
    return f"<text>\n{text}\n</text>"


def extract(reply: str) -> str:
    return read_text(reply, _is_long)


def _is_long(text: str) -> bool:
    return len(list(islice(WORD.finditer(text), _LONG))) == _LONG


def degeneracy(text: Text, fewest_words: int, prompt: str) -> str | None:
    """Why the text scores zero, if it does. With no honest attempt it would pass every prohibition."""
    words = text.words
    if len(words) < fewest_words:
        return f"it has fewer than {fewest_words} words"
    if len(text.plain) > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    phrases = _phrases(words)
    if _is_repetitive(words) or len(set(phrases)) < 0.5 * len(phrases):
        return "it is mostly repetition"
    if _is_salad(set(words)):
        return "it is not English"
    asked = set(_phrases(Text(prompt).words))
    return "it copies the prompt" if sum(each in asked for each in phrases) > 0.5 * len(phrases) else None


def _phrases(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + _PHRASE]) for start in range(len(words) - _PHRASE + 1)]


def _is_repetitive(words: list[str]) -> bool:
    # Any long text repeats its words, so variety is judged on the opening.
    opening = words[:150]
    return len(set(opening)) < 0.3 * len(opening) or max(Counter(words).values()) > len(words) / 3


def _is_salad(vocabulary: set[str]) -> bool:
    unpronounceable = sum(bool(_UNPRONOUNCEABLE.search(letters(word))) for word in vocabulary)
    # Random letters often make a word of one or two, so those prove nothing.
    known = sum(len(word) > 2 and bool({word, _ENDING.sub("", word)} & KNOWN) for word in vocabulary)
    return unpronounceable > 0.25 * len(vocabulary) or known < 0.08 * len(vocabulary)
