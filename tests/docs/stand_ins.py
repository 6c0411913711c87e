"""The tutorial's two models. They copy a task's reference from the store, or else answer wrongly."""

import json
import random

from tests.support.model_server import catalog_row

CATALOG = [catalog_row("acme/old", input=0.5, output=2), catalog_row("acme/new", input=0.5, output=2)]
SHARE_SOLVED = {"acme/old": 0.65, "acme/new": 0.75}


def answering_from(private_dir):
    references = {}
    read = set()

    def respond(request):
        for path in set(private_dir.glob("suites/*/tasks/*.json")) - read:
            task = json.loads(path.read_text())["record"]["task"]
            references[task["prompt"]] = task["data"]["reference"]
            read.add(path)
        # As with real models, the same tasks tend to be hard for both.
        hardness = random.Random(request.prompt).random()
        luck = random.Random(request.model + request.prompt).gauss(0, 0.1)
        solves = hardness + luck < SHARE_SOLVED[request.model]
        code = references[request.prompt] if solves else "def solve(*arguments):\n    return 0"
        return f"```python\n{code}\n```"

    return respond
