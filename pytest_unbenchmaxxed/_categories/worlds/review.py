"""A second model audits a world, answers its questions, and arbitrates where it differs from the solver."""

from collections.abc import Callable

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.reviewing import ask_verdict
from pytest_unbenchmaxxed._categories.worlds import prompts
from pytest_unbenchmaxxed._categories.worlds.answers import is_right
from pytest_unbenchmaxxed._categories.worlds.quiz import Quiz
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import read_answers
from pytest_unbenchmaxxed._seeds import stream

_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous"}
_ARBITRATED = 2


def review(task: Task, seed: str, ask: Callable[[str], str]) -> Task:
    ask_verdict(ask, prompts.audit(task.prompt), ["CLEAR"], _OBJECTIONS)
    checks = {**task.checks, "audit": "clear", "blind_solve": _solve_blind(task, seed, ask)}
    return task.model_copy(update={"checks": checks})


def _solve_blind(task: Task, seed: str, ask: Callable[[str], str]) -> str:
    quiz = Quiz.model_validate(task.data)
    given = read_answers(ask(task.prompt)) or read_answers(ask(task.prompt))
    answered = [(each, given[number]) for number, each in enumerate(quiz.questions, 1) if number in given]
    if not answered:
        return "no answer"
    disputed = [
        (each, said[-1]) for each, said in answered if not is_right(said[-1:], each.answer, each.text)
    ]
    rng = stream(seed, "arbitration")
    for question, other in rng.sample(disputed, min(len(disputed), _ARBITRATED)):
        # The results are unlabelled and in seeded order, so that the reviewer cannot take a side.
        side = rng.choice("AB")
        results = (question.answer, other) if side == "A" else (other, question.answer)
        prompt = prompts.arbitration(quiz, question, *results)
        verdict, reasons = ask_verdict(ask, prompt, ["A", "B", "NEITHER"], _OBJECTIONS)
        if verdict != side:
            raise Rejected(
                "solver contradicts the spec",
                f"To `{question.text}` the solver answers `{question.answer}` (result {side}). "
                f"A reviewer who worked it out from the text wrote:\n\n{reasons}",
            )
    return "reviewer was wrong" if disputed else "agreed"
