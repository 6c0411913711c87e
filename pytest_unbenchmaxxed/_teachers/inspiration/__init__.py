"""Recipes from a team's recent commits or issues."""

from pytest_unbenchmaxxed._teachers.inspiration.quoting import inspired
from pytest_unbenchmaxxed._teachers.inspiration.reading import read_inspiration

__all__ = ["inspired", "read_inspiration"]
