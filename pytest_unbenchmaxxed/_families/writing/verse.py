"""The tasks of `prose`, counted in lines."""

import random

from pytest_unbenchmaxxed._families.kit import Draft
from pytest_unbenchmaxxed._families.writing import prose
from pytest_unbenchmaxxed._records import Recipe


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    genres = ("a poem", "a work song", "a riddle in verse", "a lament in verse")
    return prose.compose(rng, recipe, "line", genres)
