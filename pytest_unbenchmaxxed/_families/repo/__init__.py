"""Families of `repo` tasks. `projects` is what they add to the kit."""

CHECKS = 12
"""How many hidden checks a task has. A family may draw more, since some turn out to be useless."""
