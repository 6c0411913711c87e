"""The built-in teacher.

A family is one module that imports the standard library only, since its source becomes the task's simulation:
`draw_rules`, `describe` and `actions` make the spec and the tools; the rest runs in the sandbox. The plan
reads only those rules that the spec states.
"""

import json

from pytest_unbenchmaxxed._categories.authoring import program
from pytest_unbenchmaxxed._categories.tools.families import claims, panel, yard
from pytest_unbenchmaxxed._families.kit import invent_names
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._seeds import stream

FAMILIES = {"claims": claims, "panel": panel, "yard": yard}

_ENTRY_POINTS = """\
def initial_state(rng):
    return draw_state(RULES, rng)


def call(state, name, arguments):
    return act(RULES, state, RULES["actions"][name], arguments)


def checks(state):
    return judge(RULES, state)


def plan(use):
    names = {action: name for name, action in RULES["actions"].items()}
    solve(RULES, lambda action, **arguments: use(names[action], **arguments))
"""


def compose(recipe: Recipe) -> str:
    name = list(FAMILIES)[recipe.turn % len(FAMILIES)]
    family, rng = FAMILIES[name], stream(recipe.seed, "tools", name)
    place, *names = invent_names(rng, 24)
    rules = {"place": place, **family.draw_rules(rng, DIFFICULTIES.index(recipe.difficulty), names)}
    tools, rules["actions"] = [], {}
    for action, (verbs, description, parameters) in family.actions(rules).items():
        tool = f"{place.lower()}_{rng.choice(verbs.split())}"
        rules["actions"][tool] = action
        tools.append({"name": tool, "description": description, "parameters": parameters})
    rng.shuffle(tools)
    return (
        f"# The {name} of {place}\n\nCategory: tools\nDifficulty: {recipe.difficulty}\nFamily: {name}\n\n"
        f"## Spec\n\n{family.describe(rules)}\n\n"
        f"## Tools\n\n{fenced(json.dumps(tools, indent=1), 'json')}\n\n"
        f"## Simulation\n\n{fenced(program(family, rules, _ENTRY_POINTS), 'python')}\n"
    )
