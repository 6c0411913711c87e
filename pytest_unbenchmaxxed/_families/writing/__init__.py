"""Families of `writing` tasks."""
