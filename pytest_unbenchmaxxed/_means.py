"""The outside resources of one command. Each starts when it is first needed."""

import threading
from contextlib import ExitStack
from dataclasses import fields
from functools import cached_property
from typing import Any

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._llm import Client, RequestOptions
from pytest_unbenchmaxxed._own_endpoints import endpoints_of
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.environments import locate
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._store import Store


class Means:
    """Close it at the end. Use `client` and `sandbox` once before threads share them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.endpoints = endpoints_of(settings)
        self.store = Store(settings.private_dir)
        self.budget = Budget(settings.budget)
        self.options = RequestOptions(
            **{each.name: settings.values[each.name] for each in fields(RequestOptions)}
        )
        self.sandbox_arguments: dict[str, Any] = {
            "choice": settings.sandbox,
            "image": settings.container_image,
            "run_options": settings.container_options,
            "engine": settings.container_engine,
            "hidden": (str(settings.private_dir),),
            "python": locate(settings.repo_python),
        }
        self.cancelled = threading.Event()
        self._opened = ExitStack()

    @cached_property
    def client(self) -> Client:
        client = Client(self.options, self.budget, self.settings.variables)
        self._opened.callback(client.close)
        return client

    @cached_property
    def sandbox(self) -> Sandbox:
        sandbox = open_sandbox(**self.sandbox_arguments)
        self._opened.callback(sandbox.close)
        return sandbox

    def cancel(self) -> None:
        """Make calls and sandboxed work in flight end soon."""
        self.cancelled.set()
        if "client" in vars(self):
            self.client.cancel()
        if "sandbox" in vars(self):
            self.sandbox.close()

    def close(self) -> None:
        self._opened.close()
