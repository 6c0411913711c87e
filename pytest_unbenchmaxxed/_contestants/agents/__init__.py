"""Coding agents as contestants: any CLI through one adapter, and a plain model through a shell loop."""

from pytest_unbenchmaxxed._contestants.agents.agent import Agent
from pytest_unbenchmaxxed._contestants.agents.profiles import Profile, check_logins, load_harnesses
from pytest_unbenchmaxxed._contestants.agents.shell import SHELL_LOOP_VERSION, shell_loop
from pytest_unbenchmaxxed._contestants.agents.trial import AgentOptions

__all__ = [
    "SHELL_LOOP_VERSION",
    "Agent",
    "AgentOptions",
    "Profile",
    "check_logins",
    "load_harnesses",
    "shell_loop",
]
