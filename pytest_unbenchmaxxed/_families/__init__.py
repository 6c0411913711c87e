"""The built-in teacher: families of tasks, each a module that draws its rules from a seed.

`kit` is all that a family needs; CONTRIBUTING.md shows how to add one. Nothing here imports `_categories`.
"""

import importlib

from pytest_unbenchmaxxed._records import Recipe
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._threads import IMPORTING_OR_PARSING

FAMILIES = {
    "python": (
        "stack_machine",
        "routing",
        "scheduling",
        "expressions",
        "cache_policy",
        "ledger",
        "grid_rewriting",
        "range_queries",
    ),
    "javascript": ("logbook", "couriers", "serials", "market"),
    "worlds": ("customs", "chronicle", "testimony"),
    "tools": ("claims", "panel", "yard"),
    "writing": ("prose", "verse"),
    "repo": ("bug", "feature", "migration", "logs"),
    "search": ("meetings", "channels", "surveys", "trucks", "cables", "boards"),
}
"""By category, in the order in which a suite takes them. Each is the module `CATEGORY/FAMILY.py`."""


def family_for(category: str, recipe: Recipe) -> str:
    return FAMILIES[category][recipe.turn % len(FAMILIES[category])]


def compose(category: str, recipe: Recipe) -> str:
    """The task file that the recipe's family draws from its seed. Safe to call from several threads."""
    family = family_for(category, recipe)
    # Other labels would give every seed another task.
    labels = {"python": ["family", family], "javascript": ["family", family], "writing": [category]}
    rng = stream(recipe.seed, *labels.get(category, [category, family]))
    # Imported on first use, which spares the workers that only grade.
    with IMPORTING_OR_PARSING:
        module = importlib.import_module(f"{__name__}.{category}.{family}")
    draft = module.compose(rng, recipe)
    label = "Kind" if category == "repo" else "Family"
    head = f"# {draft.title}\n\nCategory: {category}\nDifficulty: {recipe.difficulty}\n{label}: {family}\n"
    return head + "".join(f"\n## {name}\n\n{text}\n" for name, text in draft.sections.items())
