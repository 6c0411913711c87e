"""From a family's task file to a task: draws the instances, proves their plants and sets their rungs."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.kit import evaluate, read_json
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.search import prompts
from pytest_unbenchmaxxed._categories.search.problem import RUNGS, SECONDS, Instance, Problem, driver
from pytest_unbenchmaxxed._families.search.rungs import BETWEEN
from pytest_unbenchmaxxed._records import Recipe, Record, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive

_DRAWS = 40


class Planned(Record):
    size: int
    rungs: Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=BETWEEN, max_length=BETWEEN)]
    """Between greedy and the optimum, as shares of the greedy cost."""


class Worked(Instance):
    other: Any
    """A feasible solution that is not optimal."""


class Layout(Record):
    rules: dict[str, Any]
    example: Worked
    instances: Annotated[list[Planned], Field(min_length=1)]


def build(source: str, recipe: Recipe, sandbox: Sandbox) -> Task:
    file = taskfile.parse(source)
    spec = file.section("Spec")
    generator, checker, textbook = file.code("Generator"), file.code("Checker"), file.code("Textbook")
    layout = read_json(file.code("Plan"), TypeAdapter(Layout), "plan")

    def cost_beside(instance: Instance, solution: Any) -> int:
        least, cost = (
            evaluate(sandbox, "checker", driver(), "judge", [checker, instance.given, each])
            for each in (instance.plant, solution)
        )
        if least != 0:
            raise Rejected("the planted solution does not cost 0", f"The checker says: {least}")
        if not isinstance(cost, int):
            raise Rejected("a solution that should be feasible is not", f"The checker says: {cost}")
        return cost

    def draw(number: int, planned: Planned) -> Instance:
        for redraw in range(_DRAWS):
            # A key of its own, so that cracking a small instance tells nothing of another.
            key = derive(recipe.seed, "instance", number, redraw)
            given, plant = evaluate(
                sandbox, "generator", driver(), "generate", [generator, planned.size, key]
            )
            greedy = evaluate(sandbox, "textbook solver", driver(), "solve", [textbook, given, SECONDS])
            if cost := cost_beside(Instance(given=given, plant=plant), greedy):
                between = (int(share * cost) for share in sorted(planned.rungs, reverse=True))
                return Instance(given=given, plant=plant, rungs=(cost, *between, 0))
        raise Rejected("the textbook solver is always optimal")

    instances = [draw(number, planned) for number, planned in enumerate(layout.instances)]
    example = Instance(given=layout.example.given, plant=layout.example.plant)
    problem = Problem(
        rules=layout.rules, checker=checker, textbook=textbook, example=example, instances=tuple(instances)
    )
    worked = prompts.worked(example, layout.example.other, cost_beside(example, layout.example.other))
    return Task(
        prompt=prompts.contestant(spec, worked, [len(each.plant) for each in instances]),
        tests=RUNGS * len(instances),
        data=problem.model_dump(mode="json"),
        spec=f"{spec}\n\n{worked}",
        features={"family": family} if (family := file.fields.get("family")) else {},
    )
