"""The one adapter: runs any profile's CLI on a task, and tells a miss from a fault."""

import math
import re
import time
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import proxy
from pytest_unbenchmaxxed._contestants.agents.meter import Meter
from pytest_unbenchmaxxed._contestants.agents.profiles import (
    Command,
    Output,
    Profile,
    fill,
    logins_for,
    read_login,
)
from pytest_unbenchmaxxed._contestants.agents.trial import AgentOptions, collect, set_up
from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._records import Answer, Cut, Submission, Usage
from pytest_unbenchmaxxed._sandbox.workspace import Finished, Space, Workspaces

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._llm import Client, Model

# Saved answers stay good until the translation of requests changes.
ADAPTER_VERSION = "1"
DUMMY_KEY = "ubx-dummy-key"
MAX_OUTPUT = 32 << 20
VERSION_SECONDS = 120
# Added to the time that a CLI is told of, so that our limit always strikes before its own.
SPARE_SECONDS = 60
MAX_SHARE_LOST = 0.1


class Agent:
    """Safe to share between threads."""

    def __init__(
        self,
        profile: Profile,
        model: "Model",
        options: AgentOptions,
        client: "Client",
        workspaces: Workspaces,
    ) -> None:
        self.profile = profile
        self.model = model
        self._options = options
        self._client = client
        self._workspaces = workspaces
        self._logins = logins_for(profile, options.logins)
        self._programs = (profile.argv[0], profile.version_argv[0])
        self._version: str | None = None

    @property
    def uses_login(self) -> bool:
        """If so the CLI calls its maker itself: no key is needed, and no budget applies."""
        return bool(self._logins)

    @property
    def tool_access(self) -> str:
        return self.profile.tool_access + (", network" if self._network_open else "")

    @property
    def notes(self) -> tuple[str, ...]:
        notes = {
            "unverified": not self.profile.verified,
            "network open": self._network_open,
            "own login: no budget, request cap or privacy setting": self.uses_login,
        }
        return tuple(note for note, applies in notes.items() if applies)

    @property
    def settings(self) -> tuple[object, ...]:
        """What could change an answer, besides the model, the CLI's version and the time limit."""
        profile = self.profile.model_dump_json(exclude={"description", "install", "verified"})
        return (ADAPTER_VERSION, profile, self._options.max_requests, self.uses_login, self._network_open)

    def version(self) -> str:
        if self._version is None:
            self._version = self._ask_version()
        return self._version

    def check(self) -> None:
        """Raise `UsageError` for what would fail or mislead. Costs nothing."""
        name, login = self.profile.name, self.profile.login
        for path in self._logins.values():
            read_login(path)
        if login and self.uses_login:
            if self.model.effort and not login.effort_argv:
                raise UsageError(
                    f"{name} cannot be given an effort under its own login; leave out the @effort"
                )
        elif not self.profile.takes("url"):
            raise UsageError(f"harness {name} would find no model; pass it {{{{url}}}} in argv, env or files")
        elif ":online" in self.model.name:
            raise UsageError(f"{name}: an :online model searches the web, which agents may not; leave it out")
        self.version()

    def solve(self, workspace: Workspace) -> Submission:
        with self._workspaces.create(
            workspace.files, programs=self._programs, network=self.uses_login
        ) as space:
            set_up(space, workspace)
            work = self._work_by_login if self.uses_login else self._work_by_proxy
            text, cut, usage = work(space, workspace)
            answer = Answer() if cut else collect(space, workspace, text)
        return Submission(answer=answer, cut=cut, usage=usage, timeout=self._options.timeout)

    @property
    def _network_open(self) -> bool:
        return self.uses_login or self._workspaces.kind == "none"

    def _ask_version(self) -> str:
        name, argv = self.profile.name, self.profile.version_argv
        with self._workspaces.create({}, programs=self._programs) as space:
            # A version command of the user's own may work without the CLI.
            found = space.run(
                ["bash", "-c", 'command -v "$0"', self.profile.argv[0]], timeout=VERSION_SECONDS
            )
            env = {key: value for key, value in self.profile.env.items() if "{{" not in value}
            done = space.run(argv, env=env, timeout=VERSION_SECONDS)
        if found.status:
            raise UsageError(f"{name} needs the command {self.profile.argv[0]}; {self._how_to_install()}")
        version = re.search(r"\d+(\.\d+)+[\w.+-]{0,40}", f"{done.stdout}\n{done.stderr}", re.ASCII)
        if done.status or not version:
            raise UsageError(
                f"{name}: `{' '.join(argv)}` gave no version in the sandbox (exit status {done.status}); "
                "put the CLI and its runtime on PATH themselves, not a version manager's shims"
            )
        return version[0]

    def _how_to_install(self) -> str:
        if self._workspaces.kind == "container":
            return "use a container image that holds it, such as one built from docker/Dockerfile"
        return f"install it with {self.profile.install}" if self.profile.install else "put it on PATH"

    def _work_by_proxy(self, space: Space, workspace: Workspace) -> tuple[str, Cut | None, Usage]:
        meter = Meter(partial(self._client.complete, self.model), self._options.max_requests, space.interrupt)
        url = f"http://127.0.0.1:{space.listen(partial(proxy.serve, meter))}"
        # CLIs pick their prompts and tools by the maker's name for a model. The proxy sends the real one.
        alias = re.sub(r"[^\w.-]", "-", self.model.name.rpartition("/")[2], flags=re.ASCII).lstrip("-")
        try:
            done, seconds = self._run(
                space, workspace, self.profile.proxy, {"url": url, "model": alias or "model"}
            )
            fault, cut = meter.fault, meter.cut
        finally:
            meter.close()
        # A call that outlived the CLI matters only if the CLI was waiting for it.
        if meter.fault and (fault or done.timed_out):
            raise meter.fault
        usage = Usage.total([reply.usage for reply in meter.replies]).model_copy(update={"seconds": seconds})
        output = self.profile.fields.read(done.stdout)
        return output.text, cut or self._judge(done, output, meter), usage

    def _judge(self, done: Finished, output: Output, meter: Meter) -> Cut | None:
        name = self.profile.name
        if not meter.replies:
            how = "ran out of time" if done.timed_out else f"ended with exit status {done.status}"
            raise Fault(f"{name} {how} before it had called the model; check its version and its profile")
        if done.timed_out:
            if meter.seconds_lost > MAX_SHARE_LOST * self._options.timeout:
                raise Fault(f"{name} ran out of time while calls were retried or waited for the budget")
            return "late"
        last = meter.replies[-1]
        failure = self._failure(done, output)
        # Some CLIs report it as an error when the model says too much, or nothing.
        if failure and not last.cut and (last.text.strip() or last.message.get("tool_calls")):
            raise failure
        return last.cut

    def _work_by_login(self, space: Space, workspace: Workspace) -> tuple[str, Cut | None, Usage]:
        login = self.profile.login
        assert login
        space.write_home({place: read_login(path) for place, path in self._logins.items()}, mode=0o400)
        extra = login.model_copy(
            update={"argv": login.argv + (login.effort_argv if self.model.effort else ())}
        )
        done, seconds = self._run(space, workspace, extra, {"url": "", "model": self.model.name})
        output = self.profile.fields.read(done.stdout)
        usage = output.usage.model_copy(update={"seconds": seconds})
        if done.timed_out and not output.failed:
            if not (output.text or usage.tool_calls):
                raise Fault(f"{self.profile.name} ran out of time with no sign of the model; check its login")
            return "", "late", usage
        if failure := self._failure(done, output):
            raise failure
        return output.text, None, usage

    def _failure(self, done: Finished, output: Output) -> Fault | None:
        if not done.status and output.finished and not output.failed:
            return None
        what = "reported a failure" if output.failed else "ended without a result"
        return Fault(f"{self.profile.name} {what} (exit status {done.status})")

    def _run(
        self, space: Space, workspace: Workspace, extra: Command, route: Mapping[str, str]
    ) -> tuple[Finished, float]:
        profile, timeout = self.profile, self._options.timeout
        values = {"key": DUMMY_KEY, "prompt": workspace.prompt, "home": space.home, **route}
        values |= {"effort": self.model.effort or "", "timeout": str(math.ceil(timeout) + SPARE_SECONDS)}
        space.write_home({path: fill(text, values) for path, text in (profile.files | extra.files).items()})
        started = time.monotonic()
        done = space.run(
            [fill(argument, values) for argument in profile.argv + extra.argv],
            stdin="" if profile.takes("prompt") else workspace.prompt,
            env={name: fill(text, values) for name, text in (profile.env | extra.env).items()},
            timeout=timeout,
            max_output=MAX_OUTPUT,
        )
        return done, time.monotonic() - started
