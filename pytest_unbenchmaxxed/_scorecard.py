"""A run's aggregates. The JSON report is this model's dump, and `pytest_ubx_gate` receives it.

Users' scripts depend on these fields: add, but never rename or remove. Nothing here holds task content.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pytest_unbenchmaxxed._records import Difficulty, Group, Verdict

GateVerdict = Literal["pass", "inconclusive", "fail", "invalid"]
Metric = Literal["score", "solved-rate"]
Interval = tuple[float, float]


def _about(description: str) -> object:
    # Attribute docstrings would do, but pydantic parses the source for them on every import.
    return Field(description=description)


@dataclass(frozen=True)
class GateRules:
    """The gate's flags. `baseline` is a contestant's id."""

    baseline: str | None = None
    min_score: float | None = None
    margin: float = 0.1
    metric: Metric = "score"
    on_inconclusive: Literal["block", "pass"] = "block"
    stop_early: bool = False


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Breakdown(_Part):
    """A contestant's results on some of the tasks."""

    tasks: int
    score: float
    ci: Annotated[Interval, _about("The score's 95% interval.")]
    solved_rate: float


class HomeAdvantage(_Part):
    """A contestant's score on its own maker's tasks, less what the other results predict for it."""

    tasks: Annotated[int, _about("Those written by a model of this contestant's maker.")]
    difference: float
    ci: Annotated[Interval, _about("The difference's 95% interval.")]
    joint: Annotated[bool, _about("With no neutral teacher, it includes the rival maker's advantage.")]


class Benchmaxxing(_Part):
    """A contestant's results on public problems and on their twins, over the same pairs."""

    index: Annotated[float, _about("The score on the originals minus the score on the twins.")]
    ci: Annotated[Interval, _about("The index's 95% interval.")]
    originals: Breakdown
    twins: Breakdown


class Row(_Part):
    """One contestant. While it has a fault, every score and rate is null and every breakdown empty."""

    id: Annotated[str, _about("Unique; covers everything that could change an answer.")]
    label: Annotated[str, _about("As typed. An earlier row that would share one has its differences added.")]
    model: str
    family: Annotated[str | None, _about("Who made the model; null for a control.")]
    endpoint: str | None
    effort: str | None
    harness: str
    harness_version: str
    tool_access: str
    notes: Annotated[tuple[str, ...], _about("Caveats on this row, such as `unverified`.")]
    sandbox: Annotated[str, _about("Where this row was graded.")]
    graded_at: datetime
    this_run: Annotated[bool, _about("False for a row kept from an earlier run on the suite.")]
    complete: Annotated[bool, _about("Every selected test was judged.")]
    partial: Annotated[bool, _about("Only some tests were selected; the scores cover those alone.")]
    trials: int
    rank: Annotated[int | None, _about("By score, from 1; ties share one. Null if partial or incomplete.")]
    clearly_above: Annotated[
        tuple[str, ...], _about("Ids of the ranked rows whose score is lower by the paired 95% interval.")
    ]
    score: Annotated[
        float | None,
        _about(
            "Share of hidden tests passed: mean over trials, then tasks. Reports show it as 0 to 100 points."
        ),
    ]
    ci: Annotated[Interval | None, _about("The score's 95% interval.")]
    solved_rate: Annotated[float | None, _about("The score with all-or-nothing answers.")]
    solved_rate_ci: Interval | None
    points: Annotated[
        float | None,
        _about("The solved rate times 100, rounded down. Not the points that reports show: see `score`."),
    ]
    always_solved_rate: Annotated[float | None, _about("Share of tasks solved in every trial.")]
    by_difficulty: dict[Difficulty, Breakdown]
    by_category: dict[str, Breakdown]
    by_group: dict[Group, Breakdown]
    task_scores: Annotated[tuple[float | None, ...], _about("In the order of `slots`; null if not scored.")]
    verdicts: Annotated[dict[Verdict, int], _about("Hidden tests by verdict; absent means none.")]
    faults: Annotated[dict[str, int], _about("Hidden tests that could not be judged, by reason.")]
    authored_tasks: Annotated[bool, _about("This model was also a teacher.")]
    reviewed_tasks: Annotated[bool, _about("This model was also a reviewer.")]
    shares_author_family: Annotated[bool, _about("A teacher or reviewer has this model's maker.")]
    cost_usd: Annotated[float | None, _about("Of all this row's answers; null if some of it is unknown.")]
    median_seconds: Annotated[float | None, _about("The median time to give one answer.")]
    input_tokens: Annotated[int | None, _about("In all answers; null if a server did not say.")]
    output_tokens: Annotated[int | None, _about("In all answers; null if a server did not say.")]
    tool_calls: int
    served_models: Annotated[tuple[str, ...], _about("The models that really answered, as servers said.")]
    providers: tuple[str, ...]
    max_tokens: Annotated[int | None, _about("The output cap that was sent, if any.")]
    temperature: Annotated[float | None, _about("The temperature that was sent, if any.")]
    reader: Annotated[
        int, _about("The version of the reader that found this row's answers in its replies.")
    ] = 1
    listed_instead: Annotated[
        tuple[str, ...], _about("The models that the server listed, if this one was not among them.")
    ] = ()
    effort_in_force: Annotated[
        str | None, _about("Null unless it differs from `effort`: a level, `on` or `default`.")
    ] = None
    stands_for: Annotated[str | None, _about("The model or function behind a name from `ubx.toml`.")] = None
    own_settings: Annotated[
        dict[str, str], _about("What that name sets besides, with a short digest in place of any text.")
    ] = {}
    by_teacher: Annotated[dict[str, Breakdown], _about("Empty unless there are several teachers.")] = {}
    without_own_family: Annotated[
        Breakdown | None, _about("With several teachers: on the tasks that no model of its maker wrote.")
    ] = None
    home_advantage: Annotated[HomeAdvantage | None, _about("Null where it cannot be measured.")] = None
    benchmaxxing: Annotated[Benchmaxxing | None, _about("Null in a suite without twins.")] = None
    pass_at: Annotated[
        dict[str, float],
        _about("By k, up to the trials: the chance that one of k answers passes every test."),
    ] = {}
    pass_at_ci: Annotated[dict[str, Interval], _about("The 95% interval of each pass@k.")] = {}
    tasks: Annotated[
        int | None, _about("Those it was asked: fewer than the suite's after an early stop, or if that grew.")
    ] = None
    sequential: Annotated[
        bool, _about("Results decided how many tasks it has, so its intervals are those that allow for that.")
    ] = False
    by_family: Annotated[
        dict[str, Breakdown], _about("By the family of a task. Only those that code made have one.")
    ] = {}


class TaskSlot(_Part):
    """What may be published about one task."""

    number: int
    category: str
    difficulty: Difficulty
    teacher: str
    tests: int
    flagged: Annotated[
        bool, _about("Models of different makers gave the same wrong result on one of its tests.")
    ]
    twin_of: Annotated[int | None, _about("The number of the public problem that this task retells.")] = None


class Twins(_Part):
    """How the twins were made. If any were rewritten, the benchmaxxing index uses only those."""

    rewritten: Annotated[int, _about("By a model teacher.")]
    renamed: Annotated[int, _about("Mechanically, which is a weaker test.")]


class SubsetOrigin(_Part):
    """The suite whose most informative tasks these are."""

    suite: str
    chosen_by: Annotated[tuple[str, ...], _about("Ids of the contestants whose verdicts chose the tasks.")]


class Validation(_Part):
    """How the suite was made."""

    accepted: int
    rejected: Annotated[dict[str, int], _about("Drafts by the reason they were turned down.")]
    checks: Annotated[dict[str, dict[str, int]], _about("For each check, accepted tasks by its outcome.")]
    mutants: Annotated[int, _about("Faulty variants of the references that some test could expose.")]
    mutants_caught: Annotated[int, _about("Those that the hidden tests do expose.")]
    cost_usd: Annotated[float | None, _about("Teacher and reviewer, rejected drafts included.")]
    cost_per_task_usd: Annotated[float | None, _about("That cost for each accepted task.")]


class _Check(_Part):
    label: str
    verdict: GateVerdict
    tasks_to_decide: Annotated[
        int | None, _about("If inconclusive: about how large a suite would decide; null if none would.")
    ] = None
    cost_to_decide_usd: Annotated[
        float | None, _about("Of the tasks and answers that this suite lacks for that, if known.")
    ] = None
    tasks: Annotated[int | None, _about("The first tasks of the planned order, on which it rests.")] = None
    confidence: Annotated[
        float, _about("Of `ci`: 0.95, or 0.99 on a suite that grew after a fixed look.")
    ] = 0.95


class WorseFamily(_Part):
    """A family of tasks in which a candidate lost to the baseline more often than chance explains."""

    family: str
    tasks: int
    difference: Annotated[float, _about("Candidate minus baseline, in score.")]
    wins: int
    losses: int


class Comparison(_Check):
    """A candidate against the baseline, task by task. An invalid one has no numbers."""

    difference: Annotated[float | None, _about("Candidate minus baseline, in the gate's metric.")] = None
    ci: Annotated[Interval | None, _about("The difference's interval.")] = None
    wins: Annotated[int | None, _about("Tasks on which the candidate did better.")] = None
    losses: int | None = None
    ties: int | None = None
    lost_by: Annotated[dict[Verdict, int], _about("The lost tasks, by its commonest miss on each.")] = {}
    worse_families: Annotated[tuple[WorseFamily, ...], _about("The worst first.")] = ()


class Minimum(_Check):
    """A candidate against `min_score`. An invalid one has no numbers."""

    value: Annotated[float | None, _about("The candidate's score or solved rate.")] = None
    ci: Annotated[Interval | None, _about("That value's interval.")] = None


class Growth(_Part):
    """How to settle an inconclusive gate."""

    tasks: Annotated[int, _about("The size at which the suite is likely to decide. It may do so sooner.")]
    cost_usd: Annotated[float | None, _about("Of all the tasks and answers that it lacks, if known.")]
    command: Annotated[str | None, _about("Grows it. Null if it has no source of further tasks.")]


class Stopping(_Part):
    """What `--ubx-stop-early` saved."""

    ceiling: int
    tasks: Annotated[int, _about("The most that any candidate was asked.")]
    answers_saved: Annotated[int, _about("Those that the whole suite would have needed besides.")]
    saved_usd: Annotated[float | None, _about("Their cost and their tasks', at this run's mean prices.")]


class TooEasy(_Part):
    """The baseline and candidates that are all so near a perfect score that the tasks cannot rank them."""

    labels: tuple[str, ...]
    command: Annotated[str, _about("Compares them on `search` tasks.")]


class EarlierVerdict(_Part):
    """What a gate said before about one of this run's candidates, on this suite."""

    reported_at: datetime
    verdict: GateVerdict
    baseline: str | None
    candidates: tuple[str, ...]
    margin: float | None
    min_score: float | None
    metric: Metric | None
    tasks: int
    trials: int
    stop_early: bool
    same_answers: Annotated[bool, _about("False if they were asked for again since.")]


class Gate(_Part):
    """The decision. With only a hook's verdicts, the built-in gate's settings are null."""

    verdict: Annotated[GateVerdict, _about("The worst of all: invalid, fail, inconclusive, pass.")]
    blocks: Annotated[bool, _about("False for a pass, and for an inconclusive gate that is let through.")]
    sentence: Annotated[str, _about("The decision and its grounds, for people. The wording may change.")]
    baseline: Annotated[str | None, _about("The baseline's label.")] = None
    margin: Annotated[float | None, _about("How much worse than the baseline a candidate may be.")] = None
    min_score: float | None = None
    metric: Metric | None = None
    on_inconclusive: Literal["block", "pass"] = "block"
    comparisons: tuple[Comparison, ...] = ()
    minimums: tuple[Minimum, ...] = ()
    own_verdicts: Annotated[tuple[GateVerdict, ...], _about("What `pytest_ubx_gate` hooks returned.")] = ()
    invalid_because: tuple[str, ...] = ()
    growth: Annotated[Growth | None, _about("Null unless it is inconclusive, and more tasks would help.")] = (
        None
    )
    stopping: Annotated[Stopping | None, _about("Null without `--ubx-stop-early`, and if incomplete.")] = None
    earlier: Annotated[tuple[EarlierVerdict, ...], _about("Oldest first.")] = ()
    too_easy: TooEasy | None = None


class Watch(_Part):
    """What `--ubx-watch` found."""

    name: str
    dropped: Annotated[tuple[str, ...], _about("Labels of this run's contestants with a sure drop.")]
    sentences: Annotated[tuple[str, ...], _about("One for each contestant. The wording may change.")]


class Scorecard(_Part):
    """The results on one suite. Aggregates only: safe to publish."""

    format: Annotated[Literal[1], _about("Fields may be added without a new format number.")] = 1
    suite: str
    origin: Annotated[
        Literal["fresh", "files", "public", "repository"],
        _about("Invented, the user's task files, a public, static data set, or the user's repository."),
    ]
    created_at: Annotated[datetime, _about("When the suite was made.")]
    reported_at: datetime
    endpoints_seen: Annotated[int, _about("How many endpoints have been sent this suite's tasks.")]
    tasks: Annotated[int, _about("Without those that nobody was asked, since the gate was sure.")]
    trials: Annotated[int, _about("Answers to each task in this run; earlier rows have their own.")]
    teachers: tuple[str, ...]
    reviewer: Annotated[str | None, _about("Several are joined with commas.")]
    sandbox: str
    data_collection_allowed: Annotated[bool, _about("Providers were allowed to keep this run's prompts.")]
    complete: Annotated[bool, _about("This run had no fault and no other problem.")]
    partial: Annotated[bool, _about("This run selected only some tests.")]
    problems: Annotated[tuple[str, ...], _about("Why this run is incomplete.")]
    notes: Annotated[tuple[str, ...], _about("Caveats, for people. The wording may change.")]
    cost_usd: Annotated[
        float | None,
        _about("The suite, all rows' answers and all failed attempts; null if a price is unknown."),
    ]
    known_cost_usd: Annotated[float, _about("The part of that cost whose price is known.")]
    run_cost_usd: Annotated[
        float | None, _about("What this run paid, failed attempts included; null if a price is unknown.")
    ]
    assumed_cost_usd: Annotated[
        float, _about("The part of `cost_usd` that is the worst case of failed attempts with no bill.")
    ] = 0.0
    run_assumed_cost_usd: Annotated[float, _about("The same part of `run_cost_usd`.")] = 0.0
    reused_answers: Annotated[int, _about("Saved answers that this run did not ask for again.")]
    gate: Annotated[Gate | None, _about("Null when no gate was set.")]
    contestants: Annotated[tuple[Row, ...], _about("Ranked rows, best first, then the others.")]
    validation: Validation
    slots: tuple[TaskSlot, ...]
    left_out: Annotated[dict[str, str], _about("Problems of a data set or pack that were not run, and why.")]
    reader: Annotated[int, _about("This run's version of the reader that finds an answer in a reply.")] = 1
    twins: Annotated[Twins | None, _about("Null in a suite without twins.")] = None
    subset_of: Annotated[SubsetOrigin | None, _about("Null unless the suite was cut from another.")] = None
    watch: Annotated[Watch | None, _about("Null without `--ubx-watch`, and in `pytest_ubx_gate`.")] = None

    def contestant(self, label: str) -> Row:
        """The row with this label: this run's if there is one, else the latest."""
        rows = [row for row in self.contestants if row.label == label]
        if not rows:
            known = ", ".join(repr(row.label) for row in self.contestants)
            raise KeyError(f"no contestant is labelled {label!r}; the scorecard has {known}")
        return max(rows, key=lambda row: (row.this_run, row.graded_at))
