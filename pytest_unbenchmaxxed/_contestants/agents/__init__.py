"""Coding agents as contestants: any CLI through one adapter, and a plain model through a shell loop.

`agent` runs the CLI that a profile describes, `proxy` and `wires` serve its model calls, and `trial` is what
it shares with `shell`. It may import `contestant`, the categories' protocol, `_calls` and all below them.
"""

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
