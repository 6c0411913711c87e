"""The built-in teacher.

A family is one module that imports the standard library only, since its source becomes the task's solver:
`draw_rules` and `describe` make the spec, and `generate` and `answer` run in the sandbox.
"""

from pytest_unbenchmaxxed._categories.authoring import program
from pytest_unbenchmaxxed._categories.worlds.families import chronicle, customs, testimony
from pytest_unbenchmaxxed._families.kit import invent_names
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._seeds import stream

FAMILIES = {"customs": customs, "chronicle": chronicle, "testimony": testimony}

_ENTRY_POINTS = """\
def generate_world(rng):
    return generate(RULES, rng)


def solve(world, query):
    return answer(RULES, world, query)
"""


def compose(recipe: Recipe) -> str:
    name = list(FAMILIES)[recipe.turn % len(FAMILIES)]
    family, rng = FAMILIES[name], stream(recipe.seed, "worlds", name)
    land, *names = invent_names(rng, 64)
    rules = {"land": land, **family.draw_rules(rng, DIFFICULTIES.index(recipe.difficulty), names)}
    return (
        f"# The {name} of {land}\n\nCategory: worlds\nDifficulty: {recipe.difficulty}\nFamily: {name}\n\n"
        f"## Spec\n\n{family.describe(rules)}\n\n"
        f"## Solver\n\n{fenced(program(family, rules, _ENTRY_POINTS), 'python')}\n"
    )
