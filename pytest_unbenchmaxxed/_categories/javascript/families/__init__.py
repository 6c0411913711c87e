"""Families that are not on the kit yet."""
