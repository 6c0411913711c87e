"""From this run's verdicts and the suite's earlier results to a scorecard."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pytest_unbenchmaxxed import _replies
from pytest_unbenchmaxxed._contestants.contestant import Setup
from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._grading.ledger import Ledger
from pytest_unbenchmaxxed._records import Loss, Result
from pytest_unbenchmaxxed._run.resuming import conditions_of, conditions_to_save
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._scoring.tally import Evidence, build_scorecard
from pytest_unbenchmaxxed._store import Suite


def score(run: Run, ledger: Ledger) -> Scorecard:
    """Saves the results too. Hold the suite's `reporting` lock."""
    plan, suite, budget = run.plan, run.plan.suite, run.plan.means.budget
    current, problems = _results(run, ledger), list(run.problems)
    shown = _save(current, suite, problems)
    options = plan.means.options
    evidence = Evidence(
        manifest=plan.manifest,
        attempts=suite.attempts(),
        results=shown,
        current=current,
        authors={text: Setup(text, model, options).identity for text, model in plan.tasks.authors.items()},
        endpoints_seen=len(suite.endpoints_seen()),
        sandbox=plan.means.sandbox.kind,
        partial=any(result.partial for result in current),
        problems=list(dict.fromkeys(problems)),
        run_cost_usd=None if budget.unpriced_calls or budget.unbilled_replies else budget.spent,
        run_assumed_usd=budget.assumed,
        losses=[*suite.losses(), *(Loss(usd=each.usage.cost_usd) for each in suite.unfinished_replies())],
        reused_answers=run.reused,
        data_collection_allowed=plan.settings.allow_data_collection or suite.privacy_relaxed(),
        now=datetime.now(UTC),
        reader=_replies.VERSION,
        sealed=plan.tasks.sealed,
    )
    return build_scorecard(evidence, plan.rules, [study.section for study in plan.studies])


def _results(run: Run, ledger: Ledger) -> list[Result]:
    plan = run.plan
    return [
        Result(
            contestant=contestant.identity,
            trials=plan.trials,
            answers=(graded := ledger.graded(index, run.usage)),
            partial=any(None in answer.verdicts for answer in graded),
            sandbox=plan.means.sandbox.kind,
            finished=datetime.now(UTC),
            conditions=conditions_to_save(plan.settings, plan.trials),
            reader=_replies.VERSION,
        )
        for index, contestant in enumerate(plan.contestants)
    ]


def _save(current: Sequence[Result], suite: Suite, problems: list[str]) -> list[Result]:
    """Gives the results to show. One that is partial or has faults never replaces a better one."""
    earlier = {
        result.contestant.id: result.model_copy(update={"conditions": conditions_of(result, suite)})
        for result in suite.results()
    }
    shown = []
    for result in current:
        saved = earlier.pop(result.contestant.id, None)
        replaces = saved is None or _standing(result) >= _standing(saved)
        has_verdicts = any(any(answer.verdicts) for answer in result.answers)
        if replaces and has_verdicts:
            try:
                suite.save_result(result)
            except Halt as halt:
                problems.append(str(halt))
        if saved and result.partial and not replaces:
            shown.append(saved)
        elif has_verdicts:
            shown.append(result)
    return [*shown, *earlier.values()]


def _standing(result: Result) -> tuple[bool, bool]:
    return not result.partial, not result.faults
