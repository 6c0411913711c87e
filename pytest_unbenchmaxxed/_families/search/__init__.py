"""Optimisation problems whose instances are built around a solution of cost 0."""
