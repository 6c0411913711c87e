"""Invented worlds: runs a task's solver on a seeded world and picks questions, each a hidden test."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field, StrictInt, StrictStr, TypeAdapter

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import (
    Ask,
    Weaknesses,
    arbitrate,
    audit,
    conform,
    evaluate,
    list_misses,
    require_same,
    with_checks,
)
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Miss, Rejected
from pytest_unbenchmaxxed._categories.worlds import prompts
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Record, Task, Verdict
from pytest_unbenchmaxxed._replies import normalise, read_answers
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive, stream

QUESTIONS = 10
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous"}
_ARBITRATED = 2
_SHOWN = 200


class QuizQuestion(Record):
    text: str
    answer: str
    options: tuple[str, ...]
    """What a guesser would choose from."""

    def accepts(self, given: Sequence[str]) -> bool:
        """Several entries are right only if they all say the same."""
        return {normalise(each, self.text) for each in set(given)} == {normalise(self.answer)}


class WorldsCategory(Category):
    name = "worlds"
    description = "Answer multi-step questions about an invented world; a solver derives each answer."
    group = "reasoning"

    def test_count(self, requested: int) -> int:
        return QUESTIONS

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        return prompts.teacher(recipe, tests)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return build(source, recipe, tests, sandbox, own)

    def review(self, task: Task, recipe: Recipe, ask: Ask, sandbox: Sandbox) -> Task:
        audited = audit(task, ask, prompts.audit(task.prompt), _OBJECTIONS)
        return with_checks(audited, blind_solve=_solve_blind(task, recipe.seed, ask))

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        quiz = Quiz.model_validate(task.data)
        answers = [each.answer for each in quiz.questions]
        if name == "examples":
            answers = [quiz.examples[0].answer if quiz.examples else "0"] * len(answers)
        elif name == "mutant":
            # One misread fact spoils every answer that rests on it.
            rng = stream(seed, "slip")
            for number in rng.sample(range(len(answers)), min(rng.randint(1, 4), (len(answers) + 1) // 2)):
                answers[number] = rng.choice(_wrong_answers(quiz.questions[number]))
        return Answer(text="\n".join(f"Answer {number}: {each}" for number, each in enumerate(answers, 1)))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        given = read_answers(answer.text)
        questions = Quiz.model_validate(task.data).questions
        return [_outcome(each, given.get(number, [])) for number, each in enumerate(questions, 1)]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        misses = {
            number: f"{miss.input}\nexpected: {miss.expected}\nactual:   {miss.got}"
            for number, miss in _misses(task, answer).items()
        }
        return list_misses(task, misses, between="\n\n")

    def failing_tests(
        self, task: Task, answer: Answer, verdicts: Mapping[int, Verdict], sandbox: Sandbox
    ) -> list[Miss]:
        return list(_misses(task, answer).values())

    def graded_text(self, task: Task, answer: Answer) -> tuple[str, str]:
        given = sorted(read_answers(answer.text).items())
        return "\n".join(f"Answer {number}: {' / '.join(texts)}" for number, texts in given), ""


def _misses(task: Task, answer: Answer) -> dict[int, Miss]:
    given = read_answers(answer.text)
    return {
        number: Miss(
            number, each.text, each.answer, " / ".join(given.get(number, []))[:_SHOWN] or "(no answer)"
        )
        for number, each in enumerate(Quiz.model_validate(task.data).questions, 1)
        if _outcome(each, given.get(number, [])).verdict != "pass"
    }


def _outcome(question: QuizQuestion, given: list[str]) -> Outcome:
    # No fingerprint: with so few options, two models often give the same wrong answer to a sound question.
    if not any(given):
        return Outcome(verdict="no-code")
    return Outcome(verdict="pass" if question.accepts(given) else "wrong")


def _wrong_answers(question: QuizQuestion) -> list[str]:
    others = [each for each in question.options if normalise(each) != normalise(question.answer)]
    return others or [f"{question.answer}1"]


def _solve_blind(task: Task, seed: str, ask: Ask) -> str:
    """How the reviewer's own answers fared, if the task survives them."""
    quiz = Quiz.model_validate(task.data)
    given = read_answers(ask(task.prompt)) or read_answers(ask(task.prompt))
    answered = [(each, given[number][-1]) for number, each in enumerate(quiz.questions, 1) if number in given]
    if not answered:
        return "no answer"
    disputed = [(each, said) for each, said in answered if not each.accepts([said])]
    rng = stream(seed, "arbitration")
    for question, other in rng.sample(disputed, min(len(disputed), _ARBITRATED)):
        prompt = partial(prompts.arbitration, quiz.world, question.text)
        if lost := arbitrate(ask, prompt, (question.answer, other), _OBJECTIONS, rng):
            side, reasons = lost
            raise Rejected(
                "solver contradicts the spec",
                f"To `{question.text}` the solver answers `{question.answer}` (result {side}). "
                f"A reviewer who worked it out from the text wrote:\n\n{reasons}",
            )
    return "reviewer was wrong" if disputed else "agreed"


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
