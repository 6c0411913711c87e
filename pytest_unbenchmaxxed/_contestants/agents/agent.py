"""The one adapter: runs any profile's CLI on a task, and tells a miss from a fault."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from pytest_unbenchmaxxed._calls import Journal
from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import proxy
from pytest_unbenchmaxxed._contestants.agents.episode import (
    NO_MORE_CALLS,
    Episode,
    Pose,
    command_files,
    workspace_of,
)
from pytest_unbenchmaxxed._contestants.agents.profiles import (
    Command,
    Output,
    Profile,
    fill,
    logins_for,
    read_login,
)
from pytest_unbenchmaxxed._contestants.agents.proxy import Meter
from pytest_unbenchmaxxed._contestants.agents.trial import AgentOptions, Trial, keep_output, run_trial
from pytest_unbenchmaxxed._contestants.contestant import Log
from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._records import Answer, Cut, Reply, Submission, Usage
from pytest_unbenchmaxxed._sandbox.workspace import Finished, Space, Workspaces

# Saved answers stay good until the translation of requests changes.
ADAPTER_VERSION = "1"
DUMMY_KEY = "ubx-dummy-key"
MAX_OUTPUT = 32 << 20
VERSION_SECONDS = 120
# Added to the time that a CLI is told of, so that our limit always strikes before its own.
SPARE_SECONDS = 60
# Behind the proxy the trial's clock decides, and a CLI must wait out any queue.
# In milliseconds this still fits a JavaScript timer.
UNLIMITED_SECONDS = 7 * 24 * 3600
CLOCK_CHECK_SECONDS = 0.05


class Agent:
    """Safe to share between threads. `log` keeps the output of a failed version check."""

    def __init__(
        self, profile: Profile, model: Model, options: AgentOptions, workspaces: Workspaces, log: Log
    ) -> None:
        self.profile = profile
        self.model = model
        self._options = options
        self._log = log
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
        """As the CLI gives it in a workspace. Raises `UsageError` if it gives none."""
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

    def solve(self, workspace: Workspace, journal: Journal, log: Log) -> Submission:
        """One trial. A limit that it meets is the submission's `cut`; a failure of the CLI raises `Fault`."""
        return self._run(self._work, workspace, journal, log)

    def play(self, pose: Pose, journal: Journal, log: Log) -> Submission:
        """Like `solve`, for a task that is posed through tools."""

        def work(trial: Trial) -> Submission:
            with Episode(pose) as episode:
                try:
                    submission = self._work(trial, episode)
                finally:
                    # It is why the CLI was stopped.
                    if fault := episode.fault:
                        raise fault
                if submission.cut:
                    return submission
                return submission.model_copy(update={"answer": episode.finish(submission.answer.text)})

        return self._run(work, workspace_of(pose), journal, log)

    def _work(self, trial: Trial, episode: Episode | None = None) -> Submission:
        return (self._work_by_login if self.uses_login else self._work_by_proxy)(trial, episode)

    def _run(
        self, work: Callable[[Trial], Submission], workspace: Workspace, journal: Journal, log: Log
    ) -> Submission:
        open_space = partial(
            self._workspaces.create,
            workspace.files,
            programs=self._programs,
            network=self.uses_login,
            environment=workspace.environment,
        )
        with journal.holding_place():
            return run_trial(work, open_space, workspace, self.model, journal, log)

    @property
    def _network_open(self) -> bool:
        return self.uses_login or self._workspaces.unconfined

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
                "put the CLI and its runtime on PATH themselves, not a version manager's shims; "
                + keep_output(self._log, f"{name}-version", done)
            )
        return version[0]

    def _how_to_install(self) -> str:
        if self._workspaces.kind == "container":
            return "use a container image that holds it, such as one built from docker/Dockerfile"
        return f"install it with {self.profile.install}" if self.profile.install else "put it on PATH"

    def _work_by_proxy(self, trial: Trial, episode: Episode | None) -> Submission:
        space, clock = trial.space, trial.replay.clock

        def is_late() -> bool:
            return clock.seconds >= self._options.timeout

        meter = Meter(trial.replay.ask, self._options.max_requests, space.interrupt, is_late)
        url = f"http://127.0.0.1:{_listen(trial, meter, episode)}"
        # CLIs pick their prompts and tools by the maker's name for a model. The proxy sends the real one.
        alias = re.sub(r"[^\w.-]", "-", self.model.name.rpartition("/")[2], flags=re.ASCII).lstrip("-")
        run = self._install(
            trial, self.profile.proxy, {"url": url, "model": alias or "model"}, UNLIMITED_SECONDS
        )
        try:
            clock.start()
            with _interrupting(space, is_late):
                done = run()
            # A call that outlives the CLI is counted, and decides nothing.
            seconds, fault, cut = clock.seconds, meter.fault, meter.cut
            last, gave_up = meter.last, meter.gave_up
        finally:
            meter.close()
        if meter.fault and (fault or gave_up):
            raise meter.fault
        usage = Usage.total([reply.usage for reply in meter.replies])
        usage = usage.model_copy(update={"seconds": seconds + usage.waited})
        late = seconds >= self._options.timeout
        with self._explaining(trial, done):
            if not meter.replies:
                how = "ran out of time" if late else f"ended with exit status {done.status}"
                raise Fault(
                    f"{self.profile.name} {how} before it had called the model; "
                    "check its version and its profile"
                )
            output = self.profile.fields.read(done.stdout)
            cut = cut or ("late" if late else self._judge(done, output, None if gave_up else last))
        return self._submission(trial, output, cut, usage)

    def _judge(self, done: Finished, output: Output, last: Reply | None) -> Cut | None:
        if last is None:
            raise Fault(f"{self.profile.name} stopped waiting for the model (exit status {done.status})")
        failure = self._failure(done, output)
        # Some CLIs report it as an error when the model says too much, or nothing.
        if failure and not last.cut and (last.text.strip() or last.message.get("tool_calls")):
            raise failure
        return last.cut

    def _work_by_login(self, trial: Trial, episode: Episode | None) -> Submission:
        login = self.profile.login
        assert login
        if episode:
            _listen(trial, None, episode)
        trial.space.write_home({place: read_login(path) for place, path in self._logins.items()}, mode=0o400)
        extra = login.model_copy(
            update={"argv": login.argv + (login.effort_argv if self.model.effort else ())}
        )
        run = self._install(trial, extra, {"url": "", "model": self.model.name}, self._options.timeout)
        started = time.monotonic()
        done = run()
        seconds = time.monotonic() - started
        with self._explaining(trial, done):
            output = self.profile.fields.read(done.stdout)
            late = done.timed_out and not output.failed
            if late and not (output.text or output.usage.tool_calls):
                raise Fault(f"{self.profile.name} ran out of time with no sign of the model; check its login")
            if not late and (failure := self._failure(done, output)):
                raise failure
        usage = output.usage.model_copy(update={"seconds": seconds})
        return self._submission(trial, output, "late" if late else None, usage)

    def _failure(self, done: Finished, output: Output) -> Fault | None:
        if not done.status and output.finished and not output.failed:
            return None
        what = "reported a failure" if output.failed else "ended without a result"
        return Fault(f"{self.profile.name} {what} (exit status {done.status})")

    @contextmanager
    def _explaining(self, trial: Trial, done: Finished) -> Iterator[None]:
        """A fault of the CLI's own says where to read what the CLI printed."""
        try:
            yield
        except Fault as fault:
            raise Fault(f"{fault}; {keep_output(trial.log, self.profile.name, done)}") from None

    def _submission(self, trial: Trial, output: Output, cut: Cut | None, usage: Usage) -> Submission:
        answer = Answer() if cut else trial.collect(output.text)
        return Submission(answer=answer, cut=cut, usage=usage, timeout=self._options.timeout)

    def _install(
        self, trial: Trial, extra: Command, route: Mapping[str, str], timeout: float
    ) -> Callable[[], Finished]:
        """Write the CLI's settings, and give the function that runs it."""
        profile, space, prompt = self.profile, trial.space, trial.workspace.prompt
        values = {"key": DUMMY_KEY, "prompt": prompt, "home": space.home, **route}
        values |= {"effort": self.model.effort or "", "timeout": str(math.ceil(timeout) + SPARE_SECONDS)}
        space.write_home({path: fill(text, values) for path, text in (profile.files | extra.files).items()})
        return partial(
            space.run,
            [fill(argument, values) for argument in profile.argv + extra.argv],
            stdin="" if profile.takes("prompt") else prompt,
            env={name: fill(text, values) for name, text in (profile.env | extra.env).items()},
            timeout=timeout,
            max_output=MAX_OUTPUT,
        )


def _listen(trial: Trial, meter: Meter | None, episode: Episode | None) -> int:
    """Opens the workspace's way out, and gives its port."""
    if episode is None:
        return trial.space.listen(partial(proxy.serve, meter))

    def call_tool(request: str) -> str:
        with trial.replay.clock.stopped():
            result = episode.call(request)
        if episode.fault:
            trial.space.interrupt()
        # A model is held only to the task's own limit on calls, which may be above the agents' on requests.
        if meter and result is not NO_MORE_CALLS:
            meter.allow_another()
        return result

    port = trial.space.listen(partial(proxy.serve, meter, call_tool=call_tool))
    trial.space.write(command_files(port))
    return port


@contextmanager
def _interrupting(space: Space, is_late: Callable[[], bool]) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        # Again and again, since an interrupt that comes before its command is lost.
        while not ended.wait(CLOCK_CHECK_SECONDS):
            if is_late():
                space.interrupt()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
