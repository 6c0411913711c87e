"""With `--ubx-concurrency auto`: which endpoints keep their own pace, and how far the machine lets them."""

from pytest_unbenchmaxxed._calls import Turnstile
from pytest_unbenchmaxxed._config.values import STEADY
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm.pace import MOST, Pace
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import Work, categories_of
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._threads import require_threads

MOST_IN_ALL = 192
"""Each call has a socket, and some systems allow a process only 256 open files."""
_WORTH_A_HINT = 100


def own_turnstiles(work: Work, board: Board) -> dict[str, Turnstile]:
    """By address. None where all calls share the one turnstile."""
    settings, endpoints = work.plan.settings, {model.endpoint.url: model.endpoint for model in work.models}
    if not endpoints:
        return {}
    # Each of these answers keeps a sandbox open, and an agent's clock would count a slowed server against it.
    heavy = any(each.is_agent for each in work.contestants) or any(
        category.needs != "text" for category in categories_of(work.plan.manifest)
    )
    if settings.concurrency != "auto":
        paid = sum(work.plan.contestants[seat.contestant].model is not None for seat in work.seats)
        if "concurrency" not in settings.given and not heavy and paid >= _WORTH_A_HINT:
            board.say(f"{settings.places} calls run at once; --ubx-concurrency auto finds how many can")
        return {}
    if heavy:
        board.say(f"with agents, or tasks that use tools, --ubx-concurrency auto means {STEADY}")
        return {}
    most = max(STEADY, min(MOST, MOST_IN_ALL // len(endpoints)))
    while most > STEADY and not _has_room(work, most * len(endpoints)):
        most = max(STEADY, most // 2)
    return {url: Turnstile(Pace(hosted=each.is_hosted, most=most)) for url, each in endpoints.items()}


def require_room(work: Work, places: int) -> None:
    """Raises `UsageError`."""
    require_threads(min(2 * places, len(work.slots)) + min(2 * places, len(work.seats)) + 4 * cores(), places)


def _has_room(work: Work, places: int) -> bool:
    try:
        require_room(work, places)
    except UsageError:
        return False
    return True
