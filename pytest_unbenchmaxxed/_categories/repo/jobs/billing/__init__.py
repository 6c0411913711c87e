"""The project behind the bug and feature jobs: a tool that prices orders by a chain of rules."""
