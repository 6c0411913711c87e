"""Invented worlds as a category. Each question is a hidden test."""

from functools import partial

from pytest_unbenchmaxxed._categories.kit import Ask, arbitrate, audit, list_misses, with_checks
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Rejected
from pytest_unbenchmaxxed._categories.worlds import building, prompts
from pytest_unbenchmaxxed._categories.worlds.building import Quiz, QuizQuestion
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._replies import normalise, read_answers
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

QUESTIONS = 10
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous"}
_ARBITRATED = 2
_SHOWN = 200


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
        return building.build(source, recipe, tests, sandbox, own)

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
        given = read_answers(answer.text)
        misses = {
            number: f"{each.text}\n"
            f"expected: {each.answer}\n"
            f"actual:   {' / '.join(given.get(number, []))[:_SHOWN] or '(no answer)'}"
            for number, each in enumerate(Quiz.model_validate(task.data).questions, 1)
            if _outcome(each, given.get(number, [])).verdict != "pass"
        }
        return list_misses(task, misses, between="\n\n")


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
