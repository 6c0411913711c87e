"""Follows a tool task's simulation into the sandbox."""

import json
import random


def play(seed):
    """Every result of the plan's calls, of the same calls in disorder, and the checks after each."""
    simulation, log = globals(), []

    def use(name, /, **arguments):
        log.append([name, arguments, json.dumps(simulation["call"](state, name, arguments))])
        return json.loads(log[-1][2])

    state = simulation["initial_state"](random.Random(seed))
    simulation["plan"](use)
    planned = simulation["checks"](state)
    state = simulation["initial_state"](random.Random(seed))
    for name, arguments, _ in random.Random(seed).choices(log, k=len(log)):
        use(name, **arguments)
    return json.dumps([log, planned, simulation["checks"](state)])
