"""Every flag, once. Loaded in each pytest run, so it imports next to nothing."""

from typing import Literal, NamedTuple


class Option(NamedTuple):
    name: str
    metavar: str | None
    """None for a switch."""
    help: str
    default: str | None = None
    scope: Literal["anywhere", "flag"] = "anywhere"
    """What chooses a job is only ever a flag; the rest may also come from the environment or the ini."""
    variable: str | None = None

    @property
    def flag(self) -> str:
        return "--ubx-" + self.name.replace("_", "-")

    @property
    def key(self) -> str:
        return "ubx_" + self.name

    @property
    def environment(self) -> str:
        return self.variable or self.key.upper()


OPTIONS = (
    Option("models", "A,B", "contestants: [HARNESS:][ENDPOINT:]MODEL[@EFFORT], or control:NAME"),
    Option("generate", None, "only write and validate a suite", scope="flag"),
    Option("suite", "ID", "grade on a saved suite, or resume it; `latest` is an ID", scope="flag"),
    Option("tasks", "PATH", "grade on your own task files, or on a HumanEval or MBPP file", scope="flag"),
    Option("list", "WHAT", "list categories, suites or harnesses", scope="flag"),
    Option("show", "TASK", "print one task of --ubx-suite, and why answers missed: private", scope="flag"),
    Option("calibrate", None, "print the abilities and task difficulties of --ubx-suite", scope="flag"),
    Option("informative", "N", "run on the N most informative tasks of --ubx-suite", scope="flag"),
    Option("variants", None, "add a fresh twin of each public problem in --ubx-tasks", scope="flag"),
    Option("inspire", "PATH", "send a repository's recent commits, or issues, to the teacher", scope="flag"),
    Option("since", "DATE", "inspire only by work after YYYY-MM-DD (the latest knowledge cutoff)"),
    Option("dry_run", None, "print the number of calls and their cost, then stop", scope="flag"),
    Option("ask_again", None, "set saved answers aside and ask anew", scope="flag"),
    Option("n", "N", "tasks in a suite (12; with --ubx-tasks, all of them)"),
    Option(
        "difficulty",
        "LEVEL",
        "mixed, easy, medium, hard, or auto: what best separates the contestants",
        "mixed",
    ),
    Option("category", "A,B", "kinds of task, mixed evenly, or all", "python"),
    Option("tests", "N", "hidden tests a task", "30"),
    Option("trials", "N", "answers a task (1; 3 when an agent takes part)"),
    Option("seed", "TEXT", "reproduces a suite; keep it private (128 random bits)"),
    Option("teacher", "A,B", "who writes the tasks: builtin, or models", "builtin", variable="TEACHER_MODEL"),
    Option("teacher_effort", "EFFORT", "the teacher's reasoning effort", variable="TEACHER_EFFORT"),
    Option("tournament", None, "make every model a teacher too"),
    Option("reviewer", "A,B", "the model that checks a model teacher's tasks", variable="REVIEWER_MODEL"),
    Option("reviewer_effort", "EFFORT", "the reviewer's reasoning effort", variable="REVIEWER_EFFORT"),
    Option("no_review", None, "accept a model teacher's tasks on the code checks alone"),
    Option("base_url", "URL", "send plain models to this OpenAI-compatible server, not to OpenRouter"),
    Option("concurrency", "N", "model calls at once", "4"),
    Option("timeout", "SECONDS", "time for an answer", "300"),
    Option("retries", "N", "further tries after a transient fault", "4"),
    Option("max_tokens", "N", "output cap (on OpenRouter 32,000 or the model's lower cap; elsewhere none)"),
    Option("temperature", "T", "sampling temperature (the server's own)"),
    Option("provider", "A,B", "use only these OpenRouter providers"),
    Option("allow_data_collection", None, "admit OpenRouter providers that may train on the tasks"),
    Option("budget", "USD", "hard cap on what this command spends"),
    Option("harnesses", "FILE", "a TOML file with more coding agents"),
    Option("agent_requests", "N", "model calls that an agent may make for one answer", "50"),
    Option("agent_login", "FILE,FILE", "give agents these login files, and the network", scope="flag"),
    Option("baseline", "A", "gate: compare every other contestant with this one"),
    Option("margin", "X", "gate: how much worse than the baseline is still acceptable", "0.1"),
    Option("min_score", "X", "gate: the score that contestants must exceed"),
    Option("metric", "NAME", "gate: judge the score or the solved-rate", "score"),
    Option("on_inconclusive", "WHAT", "gate: block or pass when the tasks do not decide", "block"),
    Option("sandbox", "KIND", "auto, native, container or none", "auto"),
    Option("container_engine", "COMMAND", "docker or podman (whichever works)"),
    Option("container_image", "IMAGE", "the container sandbox's image"),
    Option("container_options", "OPTIONS", "more options for the engine's `run`"),
    Option("private_dir", "DIR", "where tasks, answers and seeds are kept", ".private"),
    Option("report_dir", "DIR", "where reports are written", "reports"),
)
BY_NAME = {option.name: option for option in OPTIONS}
ENDPOINTS_KEY = "ubx_endpoints"
