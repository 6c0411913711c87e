"""The nouns, as plain data. They are stored in `.private/`, so a new field needs a default."""

from datetime import datetime
from typing import Any, Final, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

Difficulty = Literal["easy", "medium", "hard"]
DIFFICULTIES: tuple[Difficulty, ...] = ("easy", "medium", "hard")
Group = Literal["agentic", "coding", "reasoning"]
Cut = Literal["truncated", "refused", "late", "filtered", "overflow", "out-of-requests"]
"""Why a reply ended without a whole answer. It is a miss, not a fault."""
Verdict = Literal[
    "pass", "wrong", "suboptimal", "infeasible", "crash", "timeout", "memory", "no-code", Cut, "fault"
]
Message = dict[str, Any]
"""One chat message in OpenAI's shape: `role`, `content` and, with tools, `tool_calls` or `tool_call_id`."""

BUILTIN = "builtin"
FILES = "files"
REPOSITORY: Final = "repository"
SEARCH = "search"
"""The category whose tasks nobody is expected to solve in full."""
FUNCTION = "function"
"""The harness of a Python function of the user's."""
SAMPLES = "samples"
"""The harness of answers that were made elsewhere, and the start of such a contestant's id."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True)

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        # Tracebacks and logs print reprs, and records hold private text.
        return []


class Seat(NamedTuple):
    """The place of one answer in a run."""

    contestant: int
    """By its index in the plan."""
    slot: int
    trial: int


class Recipe(Record):
    """What a teacher is asked for. `seed` is the only source of randomness for this task."""

    seed: str
    difficulty: Difficulty
    domain: str = ""
    concept: str = ""
    twist: str = ""
    output_type: str = ""
    turn: int = 0
    """Counts up through a suite's tasks of one category from a random start, to take families in turn."""


class Task(Record):
    """A validated task. A contestant sees `prompt`; `data` is the category's own JSON, for grading."""

    prompt: str
    tests: int
    data: dict[str, Any]
    spec: str = ""
    """The wording that is particular to this task, compared across a suite to find repeats."""
    checks: dict[str, float | str] = {}
    """What validation measured, such as `mutants` and `mutants_caught`. Holds no task content."""
    features: dict[str, str] = {}
    """What a built-in task was made from, such as its `family`."""
    weaknesses: tuple[str, ...] = ()
    """Why a user's own task is weak. Printed as warnings, so they hold no task content."""
    attachment: str = ""
    """A long text that many of a suite's tasks share. It is stored once."""


class Answer(Record):
    """What a contestant produced: text, files by relative path, or a conversation."""

    text: str = ""
    files: dict[str, str] = {}
    transcript: tuple[Message, ...] = ()
    sample: Literal["completion", "solution"] | None = None
    """Set where `text` is this field of a file of samples, and no reply."""


class Outcome(Record):
    """One hidden test's judgement of one answer."""

    verdict: Verdict
    seconds: float = 0.0
    fingerprint: str = ""
    """A digest of a wrong result, to see whether two contestants gave the same one."""


class Usage(Record):
    """What calls took. None means that the server did not say, or that no price is known."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    """The part of the input that the server said it had cached."""
    cost_usd: float | None = None
    seconds: float = 0.0
    waited: float = 0.0
    """The part of `seconds` before the first token, which a server's queue can fill."""
    served_models: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    effort_in_force: str | None = None
    """Set where the model ran at another effort than the one asked for."""
    tool_calls: int = 0
    notes: tuple[str, ...] = ()
    """What was really in force, or looked wrong: fixed phrases that stand next to the score."""
    listed_instead: tuple[str, ...] = ()
    """The server's list of models, if it lacked the one asked for: then another may have answered."""

    @staticmethod
    def total(parts: "list[Usage]") -> "Usage":
        """One unknown part makes a sum unknown; the sum of no calls is free."""

        def add(values: list[Any]) -> Any:
            return None if None in values else sum(values)

        return Usage(
            input_tokens=add([part.input_tokens for part in parts]),
            output_tokens=add([part.output_tokens for part in parts]),
            cached_tokens=sum(part.cached_tokens for part in parts),
            cost_usd=add([part.cost_usd for part in parts]),
            seconds=sum(part.seconds for part in parts),
            waited=sum(part.waited for part in parts),
            served_models=tuple(sorted({name for part in parts for name in part.served_models})),
            providers=tuple(sorted({name for part in parts for name in part.providers})),
            max_tokens=max((part.max_tokens for part in parts if part.max_tokens), default=None),
            temperature=next((part.temperature for part in parts if part.temperature is not None), None),
            effort_in_force=next((part.effort_in_force for part in parts if part.effort_in_force), None),
            tool_calls=sum(part.tool_calls for part in parts),
            notes=tuple(sorted({note for part in parts for note in part.notes})),
            listed_instead=tuple(sorted({name for part in parts for name in part.listed_instead})),
        )


class Loss(Record):
    """What was paid, or may have been, for attempts that brought no reply."""

    usd: float | None
    """None if not even a worst case is known."""
    assumed: bool = False
    """The real cost never arrived, so `usd` is the worst case."""


class Reply(Record):
    """One completed model call. `message` is the assistant's, fit to be sent back in a next turn."""

    message: Message
    cut: Cut | None = None
    usage: Usage = Usage()

    @property
    def text(self) -> str:
        return self.message.get("content") or ""


class Submission(Record):
    """An answer as it is saved. With a `cut`, every hidden test gets that verdict."""

    answer: Answer
    cut: Cut | None = None
    usage: Usage = Usage()
    timeout: float | None = None
    """The time that was allowed: a late answer says nothing about another limit."""
    renewal: str = ""
    """The request to ask again that this answer met, if any."""
    steps: tuple[Message, ...] = ()
    """What an agent and its model said to each other. It is for people to read, and is not graded."""
    code: dict[str, str] = {}
    """Of a function's answer: a digest of each of the user's modules that it had loaded, by path."""
    sitting: str | None = None
    """Of a function's answer: that of the command which asked."""


class Slot(Record):
    """A task's place in a suite, fixed before anything is paid for."""

    number: int
    category: str
    group: Group
    difficulty: Difficulty
    tests: int
    teacher: str
    """`builtin`, a model as typed with its effort, `files` for imported tasks, or `repository`."""
    reviewer: str | None = None
    twin_of: int | None = None
    """The public problem that this task retells."""
    aim: dict[str, str] = {}
    """The recipe features that calibration chose for this slot."""
    name: str = ""
    """An imported task's own id or file. It may be published only if the suite's origin is `public`."""

    @property
    def is_composed(self) -> bool:
        """Code makes its task, for free."""
        return self.teacher in (BUILTIN, REPOSITORY)

    @property
    def unit(self) -> int:
        """Slots with one unit succeed and fail together, so the statistics count them once."""
        return self.twin_of or self.number


class Subset(Record):
    """How a suite was cut from another one."""

    suite: str
    made: datetime
    chosen_by: tuple[str, ...]
    """The ids of the contestants whose verdicts chose the tasks."""


class Mix(Record):
    """What a fresh suite's slots are dealt from, so that it can grow."""

    shares: dict[str, float]
    tests: dict[str, int]
    """Both by category."""
    difficulty: str
    authors: dict[str, tuple[str, ...]]
    """Each teacher, and the reviewers that take its tasks in turn."""
    dealt_at_once: int = 0
    """The first slots, if release 0.1 planned them. Their recipes depend on their number."""


class Source(Record):
    """Where a suite's tasks were imported from and how, so that it can grow."""

    path: str
    tests: int
    category: tuple[str, ...]
    has_more: bool


class Manifest(Record):
    """A suite's shape. With its `seed`, it is as private as the tasks."""

    id: str
    created: datetime
    seed: str
    slots: tuple[Slot, ...]
    origin: Literal["fresh", "files", "public", "repository"] = "fresh"
    """`public` is a published, static data set; `files` are the user's own."""
    left_out: dict[str, str] = {}
    """Problems of a data set or pack that cannot be graded: name and reason."""
    subset: Subset | None = None
    inspiration: tuple[str, ...] = ()
    """The user's own commits or issues, which give recipes their domains. As private as a task."""
    author_endpoints: dict[str, str] = {}
    """The name of the endpoint that each teacher and reviewer was on when the suite was begun."""
    made_with: dict[str, str] = {}
    """What tells suites of different kinds of task apart, for `--ubx-watch`. Safe to publish."""
    attachment: str = ""
    """The digest of a repository's survey, from which further tasks are made."""
    mix: Mix | None = None
    source: Source | None = None
    order: tuple[int, ...] = ()
    """The slots' numbers in the order in which a gate takes their outcomes, unless that is their own."""

    @property
    def imported(self) -> bool:
        return any(slot.teacher == FILES for slot in self.slots)

    @property
    def in_order(self) -> list[Slot]:
        """A twin follows its original."""
        places = {number: place for place, number in enumerate(self.order)}
        return sorted(self.slots, key=lambda slot: (places.get(slot.unit, slot.unit), slot.number))

    @property
    def made(self) -> datetime:
        """A subset keeps `created`, which is the age of its tasks."""
        return self.subset.made if self.subset else self.created


class Attempt(Record):
    """One try at filling a slot."""

    slot: int
    number: int
    recipe: Recipe
    source: str
    """The task file as the teacher wrote it."""
    rejection: str | None = None
    """A short fixed phrase, safe to publish; None if the task was accepted."""
    feedback: str = ""
    """What the teacher is told. It may quote the task."""
    usage: Usage = Usage(cost_usd=0.0)
    checks: dict[str, float | str] = {}
    features: dict[str, str] = {}


class Identity(Record):
    """Who a contestant is. `id` covers everything that could change an answer."""

    id: str
    label: str
    model: str
    endpoint: str | None = None
    effort: str | None = None
    harness: str = "api"
    harness_version: str
    tool_access: str = "none"
    family: str | None = None
    """The stored name of `maker`."""
    notes: tuple[str, ...] = ()
    """Caveats that every row must show, such as `unverified` or `data collection allowed`."""
    stands_for: str | None = None
    """The model or function behind a name from `ubx.toml`."""
    own_settings: dict[str, str] = {}
    """What that name sets besides, with a short digest in place of any text."""

    @property
    def maker(self) -> str | None:
        """Who made the model; None for a control."""
        return self.family


class Graded(Record):
    """One answer's verdicts by hidden test; None where a test was not selected or not reached."""

    slot: int
    trial: int
    verdicts: tuple[Verdict | None, ...]
    fingerprints: tuple[str, ...] = ()
    usage: Usage | None = None
    """None when no answer arrived."""
    fault: str | None = None
    """Why some verdict is `fault`; safe to publish."""


class Result(Record):
    """One contestant's verdicts from one run. A selected test whose verdict was lost is a `fault`."""

    contestant: Identity
    trials: int
    answers: tuple[Graded, ...]
    partial: bool
    """Some of this contestant's tests were deselected, or skipped by `-x`."""
    sandbox: str
    finished: datetime
    conditions: dict[str, str] | None = None
    """The settings, as text, that a contestant who joins the suite takes over."""
    reader: int = 1
    """The version of `_replies` that found the answers in the replies."""
    unasked: tuple[int, ...] = ()
    """The slots that it was whole without: the gate was sure before them, or the suite gained them later."""
    sequential: bool = False
    """How many tasks it has depended on results, so its intervals must hold at any size."""
    default_limits: dict[Cut, str] = {}
    """The verdicts that came of a limit which the user did not set, and the flags that would set it."""

    @property
    def faults(self) -> int:
        return sum(answer.verdicts.count("fault") for answer in self.answers)


class Ruling(Record):
    """A gate's verdict, and the settings that gave it."""

    verdict: str
    baseline: str | None
    candidates: tuple[str, ...]
    ids: tuple[str, ...]
    """Of the baseline and the candidates."""
    margin: float | None
    min_score: float | None
    metric: str | None
    tasks: int
    trials: int


class Look(Record):
    """Scores that were shown together. Each further look at more tasks is a further chance of an error."""

    made: datetime
    tasks: dict[str, int]
    """By contestant's id, how many tasks its score covered."""
    stop_early: bool = False
    ruling: Ruling | None = None


class Renewals(Record):
    """What `--ubx-ask-again` has asked for."""

    answers: dict[str, str] = {}
    """By key, the `renewal` that an answer needs in order to stand."""
    contestants: dict[str, datetime] = {}
    """By id, when it was last asked for."""
