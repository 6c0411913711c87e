"""From this run's verdicts and the suite's earlier results to a scorecard."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pytest_unbenchmaxxed._contestants.setup import Setup
from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._pipeline.resuming import conditions_of
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._records import Loss, Result
from pytest_unbenchmaxxed._report.tally import Evidence, build_scorecard
from pytest_unbenchmaxxed._scorecard import Scorecard


def score(
    run: Run, current: Sequence[Result], *, partial: bool, problems: Sequence[str], reused: int
) -> Scorecard:
    """Saves the results too. One that is partial or has faults never replaces a better one."""
    problems = list(problems)
    earlier = {
        result.contestant.id: result.model_copy(update={"conditions": conditions_of(result, run.suite)})
        for result in run.suite.results()
    }
    rows = []
    for result in current:
        saved = earlier.pop(result.contestant.id, None)
        replaces = saved is None or _standing(result) >= _standing(saved)
        if replaces and any(any(answer.verdicts) for answer in result.answers):
            try:
                run.suite.save_result(result)
            except Halt as halt:
                problems.append(str(halt))
        if saved and result.partial and not replaces:
            rows.append(saved)
        elif any(any(answer.verdicts) for answer in result.answers):
            rows.append(result)
    budget = run.means.budget
    evidence = Evidence(
        manifest=run.manifest,
        attempts=run.suite.attempts(),
        results=[*rows, *earlier.values()],
        current=current,
        authors={text: Setup(text, model, run.means.options).identity for text, model in run.authors.items()},
        endpoints_seen=len(run.suite.endpoints_seen()),
        sandbox=run.means.sandbox.kind,
        partial=partial,
        problems=list(dict.fromkeys(problems)),
        run_cost_usd=None if budget.unpriced_calls or budget.unbilled_replies else budget.spent,
        run_assumed_usd=budget.assumed,
        losses=[
            *run.suite.losses(),
            *(Loss(usd=each.usage.cost_usd) for each in run.suite.unfinished_replies()),
        ],
        reused_answers=reused,
        data_collection_allowed=run.settings.allow_data_collection or run.suite.privacy_relaxed(),
        now=datetime.now(UTC),
    )
    return build_scorecard(evidence, run.rules)


def _standing(result: Result) -> tuple[bool, bool]:
    return not result.partial, not result.faults
