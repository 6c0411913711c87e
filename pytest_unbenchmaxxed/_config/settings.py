"""Every setting, declared once. Its flag, variable, ini key, check and row in the manual follow from that.

To add one, add a line to `Declared` and run the command that `reference` names.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, TypeVar, Unpack

from pytest_unbenchmaxxed._config.values import (
    STEADY,
    arguments,
    boolean,
    choice,
    day,
    dollars,
    file_stem,
    lines,
    lower_names,
    names,
    number,
    path,
    paths,
    places,
    seconds,
    share,
    some_names,
    whole,
)

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._config.toml_file import TomlFile

T = TypeVar("T")
MAX_TRIALS = 100
MAX_TASKS = 10_000
MAX_TESTS = 1_000

Listing = Literal["categories", "suites", "harnesses"]
Level = Literal["mixed", "easy", "medium", "hard", "auto"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Metric = Literal["score", "solved-rate"]
Items = Literal["tests", "answers"]
Leniency = Literal["block", "pass"]
SandboxChoice = Literal["auto", "native", "container", "none"]


class Traits(TypedDict, total=False):
    """What a declaration may say besides. A trait that is left out does not apply."""

    only: Literal["flag", "ini"]
    """What chooses a job is only ever a flag. The rest may come from any source."""
    variable: str
    """Its name in the environment, where that is not its ini key in capitals."""
    shapes: bool
    """A suite's manifest fixes it for good."""
    resumed: Literal["calls", "contest", "gate"]
    """The part of a suite's last command in which it is remembered."""
    condition: bool
    """Contestants must share it to be compared."""
    standing: bool
    """A suite also remembers what the sources other than flags said, to notice when that changes."""
    guarded: bool
    """Losing it costs money, privacy or the gate, so a contradicted or misplaced value stops the run."""
    once: bool
    """It must be asked for in each run, so the ini's `addopts` may not hold it."""
    alike: str
    """Other names that people give it, as shell patterns without `_`. They are refused, and it is named."""


@dataclass(repr=False, eq=False)
class Option(Generic[T]):
    """One setting. As an attribute of `Settings`, it gives that setting's value."""

    read: Callable[[str], T]
    metavar: str | None
    """None for a switch."""
    help: str
    traits: Traits
    _: KW_ONLY
    default: str | None = None
    unset: Any = None
    """The value where there is neither a text nor a default."""
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, settings: "Settings", owner: type) -> T:
        value: T = settings.values[self.name]
        return value

    @property
    def flag(self) -> str:
        return "--ubx-" + self.name.replace("_", "-")

    @property
    def key(self) -> str:
        return "ubx_" + self.name

    @property
    def variable(self) -> str:
        return self.traits.get("variable", self.key.upper())

    @property
    def only(self) -> str | None:
        return self.traits.get("only")

    @property
    def guarded(self) -> bool:
        return self.traits.get("guarded", False)

    @property
    def is_list(self) -> bool:
        return self.read in (names, some_names, lower_names, paths)

    @property
    def summary(self) -> str:
        return f"{self.help} ({self.default})" if self.default else self.help


def switch(help: str, **traits: Unpack[Traits]) -> Option[bool]:
    return Option(boolean, None, help, traits, unset=False)


def optional(read: Callable[[str], T], metavar: str, help: str, **traits: Unpack[Traits]) -> Option[T | None]:
    return Option(read, metavar, help, traits)


def several(
    read: Callable[[str], tuple[T, ...]], metavar: str, help: str, **traits: Unpack[Traits]
) -> Option[tuple[T, ...]]:
    return Option(read, metavar, help, traits, unset=())


def preset(
    read: Callable[[str], T], metavar: str, default: str, help: str, **traits: Unpack[Traits]
) -> Option[T]:
    return Option(read, metavar, help, traits, default=default)


class Declared:
    """The settings, in the order of the manual."""

    models = several(
        names,
        "A,B",
        "contestants: [HARNESS:][ENDPOINT:]MODEL[@EFFORT], control:NAME, or names from ubx.toml",
        resumed="contest",
        standing=True,
        alike="contestants modelname* modellist",
    )
    samples = several(
        paths,
        "FILE,FILE",
        "contestants whose answers were made elsewhere, in human-eval's or evalplus's format",
        resumed="contest",
    )
    generate = switch("only write and validate a suite", only="flag")
    suite = optional(str, "ID", "grade on a saved suite, or resume it; `latest` is an ID", only="flag")
    tasks = optional(
        path, "PATH", "grade on your own task files, or on a HumanEval or MBPP file", only="flag"
    )
    repo = optional(path, "PATH", "make fresh tasks from your own git repository and its tests", only="flag")
    repo_python = optional(
        path, "PYTHON", "the interpreter of --ubx-repo or of a task pack (PATH/.venv's, else pytest's)"
    )
    list: Option[Listing | None] = optional(
        choice(Listing), "WHAT", "list categories, suites or harnesses", only="flag"
    )
    show = optional(
        str, "TASK", "print one task of --ubx-suite, and why answers missed: private", only="flag"
    )
    view = switch(
        "write private pages of the tasks, answers and failing inputs; free on a saved suite",
        only="flag",
        once=True,
    )
    calibrate = switch("print the abilities and task difficulties of --ubx-suite", only="flag")
    informative = optional(whole(1), "N", "run on the N most informative tasks of --ubx-suite", only="flag")
    variants = switch("add a fresh twin of each public problem in --ubx-tasks", only="flag", shapes=True)
    inspire = optional(
        path,
        "PATH",
        "send a repository's recent commits, or issues, to the teacher",
        only="flag",
        shapes=True,
    )
    since = optional(
        day, "DATE", "inspire only by work after YYYY-MM-DD (the latest knowledge cutoff)", shapes=True
    )
    dry_run = switch("print the number of calls and their cost, then stop", only="flag")
    ask_again = switch("set saved answers aside and ask anew", only="flag", once=True)

    n = optional(
        whole(1, MAX_TASKS),
        "N",
        "tasks in a suite (12; with --ubx-tasks, all of them); a saved suite grows to it",
        shapes=True,
        alike="ntasks numtasks maxtasks taskcount",
    )
    difficulty: Option[Level] = preset(
        choice(Level),
        "LEVEL",
        "mixed",
        "mixed, easy, medium, hard, or auto: what best separates the contestants",
        shapes=True,
    )
    category = preset(
        lower_names, "A,B", "python", "kinds of task, mixed evenly, or all", shapes=True, alike="categories"
    )
    tests = preset(whole(1, MAX_TESTS), "N", "30", "hidden tests a task", shapes=True)
    trials = optional(
        whole(1, MAX_TRIALS),
        "N",
        "answers a task (1; 3 when an agent takes part)",
        resumed="contest",
        condition=True,
        standing=True,
    )
    seed = optional(str, "TEXT", "reproduces a suite; keep it private (128 random bits)", shapes=True)
    teacher = preset(
        some_names,
        "A,B",
        "builtin",
        "who writes the tasks: builtin, or models",
        variable="TEACHER_MODEL",
        shapes=True,
    )
    teacher_effort: Option[Effort | None] = optional(
        choice(Effort), "EFFORT", "the teacher's reasoning effort", variable="TEACHER_EFFORT", shapes=True
    )
    tournament = switch("make every model a teacher too", shapes=True)
    reviewer = several(
        names, "A,B", "the model that checks a model teacher's tasks", variable="REVIEWER_MODEL", shapes=True
    )
    reviewer_effort: Option[Effort | None] = optional(
        choice(Effort), "EFFORT", "the reviewer's reasoning effort", variable="REVIEWER_EFFORT", shapes=True
    )
    no_review = switch("accept a model teacher's tasks on the code checks alone", shapes=True)

    base_url = optional(
        str,
        "URL",
        "send plain models to this OpenAI-compatible server, not to OpenRouter",
        resumed="calls",
        standing=True,
        guarded=True,
        alike="*baseurl* url apibase apiurl serverurl endpointurl",
    )
    endpoints = several(
        lines, "LINES", "named model servers, one a line: NAME url=URL ...", only="ini", guarded=True
    )
    concurrency = preset(
        places, "N", str(STEADY), "model calls at once, or auto: what each endpoint can take"
    )
    timeout = preset(
        seconds, "SECONDS", "300", "time for an answer", resumed="calls", condition=True, standing=True
    )
    retries = preset(whole(0, 100), "N", "4", "further tries after a transient fault")
    max_tokens = optional(
        whole(1),
        "N",
        "output cap (on OpenRouter 32,000 or the model's lower cap; elsewhere none)",
        resumed="calls",
        condition=True,
        standing=True,
        alike="tokens max*tokens",
    )
    temperature = optional(
        number(0, 2),
        "T",
        "sampling temperature (the server's own)",
        resumed="calls",
        condition=True,
        standing=True,
    )
    provider = several(
        some_names,
        "A,B",
        "use only these OpenRouter providers",
        resumed="calls",
        condition=True,
        standing=True,
        guarded=True,
        alike="provider*only provider*order allowedprovider* onlyprovider* openrouterprovider*",
    )
    allow_data_collection = switch(
        "admit OpenRouter providers that may train on the tasks",
        resumed="calls",
        guarded=True,
        alike="*datacollection",
    )
    budget = optional(
        dollars,
        "USD",
        "hard cap on what this command spends",
        resumed="calls",
        standing=True,
        guarded=True,
        alike="*budget* cost spend* maxusd maxdollars",
    )

    harnesses = optional(path, "FILE", "a TOML file with more coding agents", resumed="contest")
    agent_requests = preset(
        whole(1),
        "N",
        "50",
        "model calls that an agent may make for one answer",
        resumed="contest",
        condition=True,
        standing=True,
    )
    agent_login = several(
        paths,
        "FILE,FILE",
        "give agents these login files, and the network",
        only="flag",
        once=True,
        resumed="contest",
    )

    baseline = optional(
        str, "A", "gate: compare every other contestant with this one", resumed="gate", guarded=True
    )
    margin = preset(
        share,
        "X",
        "0.1",
        "gate: how much worse than the baseline is still acceptable; 0.1 is 10 points",
        resumed="gate",
    )
    min_score = optional(
        share,
        "X",
        "gate: the score that contestants must exceed; 0.8 is 80 points",
        resumed="gate",
        guarded=True,
        alike="minimumscore",
    )
    metric: Option[Metric] = preset(
        choice(Metric), "NAME", "score", "gate: judge the score or the solved-rate", resumed="gate"
    )
    stop_early = switch(
        "gate: end the run once the verdict is sure; --ubx-n is then a ceiling",
        resumed="gate",
        alike="earlystop*",
    )
    on_inconclusive: Option[Leniency] = preset(
        choice(Leniency), "WHAT", "block", "gate: block or pass when the tasks do not decide", resumed="gate"
    )
    watch = optional(
        file_stem,
        "NAME",
        "add this run to reports/history/NAME.jsonl, and fail on a sure drop",
        resumed="gate",
    )

    sandbox: Option[SandboxChoice] = preset(
        choice(SandboxChoice), "KIND", "auto", "auto, native, container or none"
    )
    container_engine = optional(str, "COMMAND", "the engine, docker or podman (whichever works)")
    container_image = optional(str, "IMAGE", "the container sandbox's image")
    container_options = several(arguments, "OPTIONS", "more options for the engine's `run`")
    items: Option[Items] = preset(
        choice(Items),
        "WHAT",
        "tests",
        "one pytest item for each of the hidden tests, or answers",
        resumed="contest",
    )
    private_dir = preset(
        path,
        "DIR",
        ".private",
        "where tasks, answers and seeds are kept",
        guarded=True,
        alike="private privatefolder privatedirectory privatepath",
    )
    report_dir = preset(path, "DIR", "reports", "where reports are written")


@dataclass(frozen=True, repr=False, eq=False)
class Settings(Declared):
    """One command's settings, checked. Paths are absolute."""

    values: Mapping[str, Any]
    variables: dict[str, str]
    """The environment over `.env`. It holds keys, so it stays in this process."""
    given: dict[str, str]
    """The text of every setting that is not a default."""
    typed: frozenset[str]
    """The settings that came as flags."""
    standing: dict[str, str]
    """What the sources other than flags give for each standing setting."""
    lost: tuple[str, ...]
    """A message for each guarded setting that stands in a file which is not read."""
    blank: dict[str, str]
    """The variable of each guarded setting that has no value, since that variable came out empty."""
    toml: "TomlFile"
    sitting: str
    """Random, and shared by a command and those that resume it."""

    @property
    def only_views(self) -> bool:
        return only_views(self.typed)

    @property
    def places(self) -> int:
        """Calls at once, wherever no endpoint keeps its own pace."""
        return STEADY if self.concurrency == "auto" else self.concurrency

    @property
    def gated(self) -> bool:
        return self.baseline is not None or self.min_score is not None


BY_NAME: dict[str, Option[Any]] = {
    name: option for name, option in vars(Declared).items() if isinstance(option, Option)
}
OPTIONS = tuple(BY_NAME.values())
FLAGS = tuple(option for option in OPTIONS if option.only != "ini")


VIEWING = (
    *("private_dir", "report_dir", "repo_python"),
    *("sandbox", "container_engine", "container_image", "container_options"),
)
"""What --ubx-view needs to find a suite, and to run its answers again."""


def only_views(typed: Collection[str]) -> bool:
    """--ubx-view reads a saved suite, by default the latest. With the flags of a new run, it follows it."""
    return "view" in typed and ("suite" in typed or {*typed} <= {"view", *VIEWING})


def having(**traits: Unpack[Traits]) -> tuple[str, ...]:
    """The names of the settings with these traits, such as `shapes=True` or `resumed="gate"`."""
    return tuple(option.name for option in OPTIONS if traits.items() <= option.traits.items())
