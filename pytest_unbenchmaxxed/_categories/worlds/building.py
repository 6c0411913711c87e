"""Runs a task file's solver on a seeded world, and picks the questions."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field, StrictInt, StrictStr, TypeAdapter

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import Weaknesses, conform, evaluate, require_same
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.worlds import prompts
from pytest_unbenchmaxxed._records import Recipe, Record, Task
from pytest_unbenchmaxxed._replies import normalise
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

EXAMPLES = 2
SAME_ANSWER = 2
"""How many questions may share an answer."""
MAX_CHANCE = 0.25
MAX_CHARACTERS = 40_000
_ANSWER = re.compile(r"-?\d{1,18}|[^\W_]+(?:[ -][^\W_]+){0,2}")
_DRIVER = """
def ubx_world(seed):
    import copy, random
    made = generate_world(random.Random(seed))
    return {
        "facts": list(made["facts"]),
        "questions": [
            {
                "text": each["text"],
                "options": list(each.get("options", ())),
                "answer": solve(copy.deepcopy(made["world"]), each["query"]),
            }
            for each in list(made["questions"])[:100]
        ],
    }
"""


class QuizQuestion(Record):
    text: str
    answer: str
    options: tuple[str, ...]
    """What a guesser would choose from."""

    def accepts(self, given: Sequence[str]) -> bool:
        """Several entries are right only if they all say the same."""
        return {normalise(each, self.text) for each in set(given)} == {normalise(self.answer)}


class Quiz(Record):
    """A world's `Task.data`."""

    world: str
    """The rules and the facts, as the prompt gives them."""
    examples: tuple[QuizQuestion, ...]
    questions: tuple[QuizQuestion, ...]


class _Asked(Record):
    text: Annotated[str, Field(min_length=1)]
    answer: StrictInt | StrictStr
    options: list[StrictInt | StrictStr]


class _World(Record):
    facts: list[str]
    questions: Annotated[list[_Asked], Field(min_length=1)]


_WORLD = TypeAdapter(_World)


def build(source: str, recipe: Recipe, tests: int, sandbox: Sandbox, own: bool) -> Task:
    file = taskfile.parse(source)
    spec, code = file.section("Spec", until=["Solver"]), file.code("Solver") + _DRIVER
    weaknesses = Weaknesses(own)

    def run(which: str, hash_seed: int = 0) -> Any:
        return evaluate(sandbox, "solver", code, "ubx_world", [derive(recipe.seed, which)], hash_seed)

    made = run("world")
    world = conform(made, _WORLD, "world")
    require_same(made, run("world", hash_seed=1), "solver")
    asked = _questions(world)
    other = _questions(conform(run("another world"), _WORLD, "world"))
    if [each.answer for each in asked] == [each.answer for each in other]:
        weaknesses.add(
            "answers do not depend on the seed",
            "Draw the facts from `rng`, and derive each answer in `solve`.",
        )
    examples, questions = _pick(asked, tests, weaknesses)
    chance = _chance(questions)
    if chance > MAX_CHANCE:
        weaknesses.add("answers are easy to guess", "Give every question at least five plausible options.")
    facts = "\n".join(f"- {fact}" for fact in world.facts)
    quiz = Quiz(
        world=f"{spec}\n\nFacts:\n\n{facts}" if facts else spec, examples=examples, questions=questions
    )
    prompt = prompts.contestant(
        quiz.world, {each.text: each.answer for each in examples}, [each.text for each in questions]
    )
    if len(prompt) > MAX_CHARACTERS:
        raise Rejected(f"prompt over {MAX_CHARACTERS:,} characters")
    family = file.fields.get("family")
    return Task(
        prompt=prompt,
        tests=len(questions),
        data=quiz.model_dump(mode="json"),
        spec=quiz.world,
        checks={"chance": round(chance, 3)},
        features={"family": family} if family else {},
        weaknesses=weaknesses.found,
    )


def _questions(world: _World) -> list[QuizQuestion]:
    found: dict[str, QuizQuestion] = {}
    for asked in world.questions:
        text, answer, options = (
            " ".join(asked.text.split()),
            str(asked.answer),
            tuple(map(str, asked.options)),
        )
        if not _ANSWER.fullmatch(answer) or {"or", "and"} & set(answer.casefold().split()):
            raise Rejected(
                "an answer is not an integer or a short name",
                f"`solve` gives {answer[:200]!r} for: {text}\nAn answer is an int or one name of up to 3 "
                "words.",
            )
        distinct = {normalise(option): option for option in options}
        if options and normalise(answer) not in distinct:
            raise Rejected("an answer is not among its options", f"`solve` gives {answer!r} for: {text}")
        question = QuizQuestion(text=text, answer=answer, options=tuple(distinct.values()))
        if found.setdefault(text, question).answer != answer:
            raise Rejected("a question has two answers", f"Two queries are both worded as: {text}")
    return list(found.values())


def _pick(
    asked: list[QuizQuestion], tests: int, weaknesses: Weaknesses
) -> tuple[tuple[QuizQuestion, ...], tuple[QuizQuestion, ...]]:
    """The examples and the hidden questions, in the order of the file."""
    seen = Counter[str]()
    varied = []
    for question in asked:
        seen[normalise(question.answer)] += 1
        if seen[normalise(question.answer)] <= SAME_ANSWER:
            varied.append(question)
    if len(varied) < tests + EXAMPLES:
        weaknesses.add(
            "too few questions with varied answers",
            f"{tests + EXAMPLES} distinct questions are needed, with no answer more than {SAME_ANSWER} "
            f"times; there are {len(varied)}. Ask more, and plant facts that make their answers differ.",
        )
        varied = asked
    shown = EXAMPLES if len(varied) >= tests + EXAMPLES else 0
    return tuple(varied[:shown]), tuple(varied[shown : shown + tests])


def _chance(questions: tuple[QuizQuestion, ...]) -> float:
    """Where a question lists no options, a guesser is taken to know the task's answers."""
    answers = {normalise(each.answer) for each in questions}
    return fmean(1 / len(each.options or answers) for each in questions)
