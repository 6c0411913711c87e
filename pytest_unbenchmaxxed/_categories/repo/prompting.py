"""Fills the prompts in `prompts/`."""

import functools

from pytest_unbenchmaxxed._categories import templates

render = functools.partial(templates.fill, "repo")
