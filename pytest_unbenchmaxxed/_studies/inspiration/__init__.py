"""Recipes from a team's recent commits or issues, which `notes` reads and `redaction` strips of secrets.

It may import what `_studies` may, but no other study.
"""
