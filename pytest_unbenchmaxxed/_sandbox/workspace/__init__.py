"""The sandbox for agents and shell checks: a throwaway folder in which processes may run."""

from pytest_unbenchmaxxed._sandbox.workspace.space import EXECUTABLES, Finished, Space, is_inside
from pytest_unbenchmaxxed._sandbox.workspace.workspaces import Workspaces, open_workspaces

__all__ = ["EXECUTABLES", "Finished", "Space", "Workspaces", "is_inside", "open_workspaces"]
