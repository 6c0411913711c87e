"""Scorecard -> terminal, Markdown, JSON and HTML.

It is given a scorecard and nothing else, and may not import the store. So a report cannot leak a task.
"""
