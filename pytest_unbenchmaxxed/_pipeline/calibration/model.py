"""The item response model of a history, in which a recipe's features predict difficulty."""

import numpy as np

from pytest_unbenchmaxxed._pipeline.calibration.history import History, Kind, Seen, mean_credits
from pytest_unbenchmaxxed._stats import irt

Feature = tuple[object, ...]
"""A name in `_SPREADS`, then the values that tasks with this feature share."""

_SPREADS = {"all": 3.0, "source": 1.0, "level": 0.8, "teacher": 0.5, "topic": 0.7, "topic at level": 0.4}
"""The prior standard deviation of each sort of effect, in logits."""
_LEVEL_OFFSETS = {"easy": -1.0, "medium": 0.0, "hard": 1.0}


class Model:
    def __init__(self, history: History) -> None:
        tasks = history.tasks()
        self.rows = {task: row for row, task in enumerate(tasks)}
        self.columns = {contestant: column for column, contestant in enumerate(history.contestants)}
        credit, trials = np.zeros((2, len(tasks), len(self.columns)))
        for task, row in self.rows.items():
            for contestant, mean in mean_credits(task).items():
                credit[row, self.columns[contestant]] = mean
                trials[row, self.columns[contestant]] = len(task.credits[contestant])
        features = [_of_task(task) for task in tasks]
        self._places = {name: i for i, name in enumerate(dict.fromkeys(f for row in features for f in row))}
        design = np.zeros((len(tasks), len(self._places)))
        for row, names in enumerate(features):
            design[row, [self._places[name] for name in names]] = 1
        offset = np.array([_LEVEL_OFFSETS[task.kind.difficulty] if task.kind else 0.0 for task in tasks])
        spreads = np.array([_SPREADS[str(name[0])] for name in self._places])
        self.fit = irt.fit(credit, trials, irt.Features(design, offset, spreads))

    def expected_difficulty(self, kind: Kind) -> float:
        """Of a fresh task. A feature that was never seen has no effect."""
        places = [self._places[name] for name in _of_kind(kind) if name in self._places]
        return _LEVEL_OFFSETS[kind.difficulty] + float(self.fit.effects[places].sum())


def _of_task(task: Seen) -> list[Feature]:
    if task.kind is None:
        return [("all",), ("source", task.teacher)]
    return _of_kind(task.kind) + ([] if task.kind.builtin else [("teacher", task.teacher)])


def _of_kind(kind: Kind) -> list[Feature]:
    source = (kind.category, kind.builtin)
    features: list[Feature] = [("all",), ("source", *source), ("level", *source, kind.difficulty)]
    if kind.topic:
        features.append(("topic", *source, kind.topic))
    # A concept has one level, and a family has all three.
    if kind.topic and kind.builtin:
        features.append(("topic at level", *source, kind.topic, kind.difficulty))
    return features
