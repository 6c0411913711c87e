"""Recipes from a team's recent commits or issues."""
