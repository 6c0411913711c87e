"""Families of `python` tasks."""
