"""Invented worlds as a category. Each question is a hidden test."""

from collections.abc import Callable

from pytest_unbenchmaxxed._categories.protocol import Category, Control
from pytest_unbenchmaxxed._categories.worlds import building, prompts, review
from pytest_unbenchmaxxed._categories.worlds.answers import is_right, write_answers
from pytest_unbenchmaxxed._categories.worlds.quiz import Question, Quiz
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._replies import normalise, read_answers
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream

QUESTIONS = 10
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

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return review.review(task, recipe.seed, ask)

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
        return Answer(text=write_answers(answers))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        given = read_answers(answer.text)
        questions = Quiz.model_validate(task.data).questions
        return [_outcome(each, given.get(number, [])) for number, each in enumerate(questions, 1)]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        given = read_answers(answer.text)
        missed = [
            f"h{number:02}: {each.text}\n"
            f"expected: {each.answer}\n"
            f"actual:   {' / '.join(given.get(number, []))[:_SHOWN] or '(no answer)'}"
            for number, each in enumerate(Quiz.model_validate(task.data).questions, 1)
            if _outcome(each, given.get(number, [])).verdict != "pass"
        ]
        if not missed:
            return "Every hidden test passes."
        return "\n\n".join([f"{len(missed)} of {task.tests} hidden tests fail.", *missed])


def _outcome(question: Question, given: list[str]) -> Outcome:
    # No fingerprint: with so few options, two models often give the same wrong answer to a sound question.
    if not any(given):
        return Outcome(verdict="no-code")
    return Outcome(verdict="pass" if is_right(given, question.answer, question.text) else "wrong")


def _wrong_answers(question: Question) -> list[str]:
    others = [each for each in question.options if normalise(each) != normalise(question.answer)]
    return others or [f"{question.answer}1"]
