"""What a contestant and a reviewer are told of a task in a user's repository."""

import re
import shlex
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.repo.checkout.survey import Survey
from pytest_unbenchmaxxed._categories.repo.project import shortened
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sources.checkout.edits import MISSING
from pytest_unbenchmaxxed._sources.checkout.proving import Proved
from pytest_unbenchmaxxed._sources.checkout.surveying import NOT_SAMPLED, RANDOM, SKIPPED

_SYMPTOM_CHARACTERS = 1000
# What differs from run to run, and paths that would name the faulty file.
_INCIDENTAL = {
    r"0x[0-9a-f]{6,}|(?<=\.\.\.)[0-9a-fx]{4,12}(?=>)": "0x...",
    r"/tmp/[\w./-]+": "/tmp/...",
    r"(?<=id=')\d+": "...",
}

REBUILD = """This folder holds a Python project in which {what} been lost. Only `{missing}` stands there now:

{functions}

Write {it} again, so that the project works as it did. Go by the signatures and docstrings, the code that \
calls {it}, the documentation and the tests. These are among the tests that fail now:

{command}"""

REPAIR = """This folder holds a Python project, and {reports} come in. The cause is {faults} in the \
project's own code, not in its tests. Find and mend {it}.

{symptoms}"""

SYMPTOM = """## {title}

To reproduce:

{command}

It should pass, but ends with:

{message}"""

RULES = """Your work is graded by the project's tests{hidden}. Those that {broken} must pass, and so \
must every test that passes now.{failing} Changes to files other than the project's own modules, such as \
tests and pytest's settings, are undone first."""

ELSEWHERE = " Some tests may fail here for other reasons, such as the lack of a network; those do not count."

SOLVING = """{prompt}

You cannot run anything here. Below are the files that matter, and the failing tests that the folder holds. \
Reply with the whole of {names}, as {it} should be, in one Python code block for each, in that order.

{files}

## Failing tests

{tests}"""

AUDIT = """A programmer was given the job below, with the whole project at hand, and failed a hidden \
test. Decide whether that test is fair: whether what it demands follows from the code, the docstrings and \
the shown tests.

# The job

{job}

# The programmer's answer

{answer}

# The hidden test, and how it failed

{test}

{failure}

Give your reasons briefly. End with a line that is `VERDICT: CLEAR` if the answer is at fault, or \
`VERDICT: AMBIGUOUS` if the test demands what the programmer could not know."""


def job(survey: Survey, proved: Proved) -> str:
    damage, several = proved.damage, len(proved.damage.functions) > 1
    it = "them" if several else "it"
    if proved.symptoms:
        reports = len(proved.symptoms)
        symptoms = (
            SYMPTOM.format(
                title=f"Report {number}" if reports > 1 else "The report",
                command=_command(survey, [test]),
                message=fenced(_steady(message)),
            )
            for number, (test, message) in enumerate(proved.symptoms.items(), 1)
        )
        text = REPAIR.format(
            reports=f"{reports} bug reports have" if reports > 1 else "a bug report has",
            faults=f"{len(damage.functions)} separate faults" if several else "one fault",
            it=it,
            symptoms="\n\n".join(symptoms),
        )
    else:
        functions = map(survey.function, damage.functions)
        text = REBUILD.format(
            what=f"the bodies of {len(damage.functions)} functions have"
            if several
            else "the body of a function has",
            missing=MISSING,
            functions="\n".join(
                f"- `{each.name.partition('#')[0]}` in `{each.module.path}`" for each in functions
            ),
            it=it,
            command=_command(survey, proved.named),
        )
    rules = RULES.format(
        hidden=", some of which have been taken out of this folder" if damage.hidden else "",
        broken="this breaks" if proved.symptoms else "need the lost code",
        failing=ELSEWHERE
        if survey.left_out.keys() - {NOT_SAMPLED, RANDOM, SKIPPED} or survey.remarks
        else "",
    )
    return f"{text}\n\n{rules}"


def _command(survey: Survey, tests: Sequence[str]) -> str:
    start = f"cd {shlex.quote(survey.folder)} && " if survey.folder != "." else ""
    return fenced(start + shlex.join(["python", "-m", "pytest", *tests]), "sh")


def _steady(message: str) -> str:
    for pattern, stand_in in _INCIDENTAL.items():
        message = re.sub(pattern, stand_in, message)
    return shortened(message or "a failure", _SYMPTOM_CHARACTERS)
