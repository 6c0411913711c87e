"""What a pin holds of a built-in task: a digest of its spec, and one of its reference's outputs.

`python -m tests.pins.pinning python/ledger` records a family anew. Do that for a new family, or when a
family's tasks are meant to change.
"""

import contextlib
import hashlib
import json
import lzma
import re
import sys
from collections import Counter
from importlib.metadata import entry_points
from pathlib import Path

from pytest_unbenchmaxxed import Recipe
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._values import decode, encode

FOLDER = Path(__file__).parent
DIFFICULTIES = ("easy", "medium", "hard")
FUNCTIONS = ("python", "javascript")
INPUTS, LONGEST_INPUT = 8, 2500


def category_named(name):
    return entry_points(group="pytest_unbenchmaxxed.categories")[name].load()()


def recipe_for(category, family, difficulty, seed):
    return Recipe(seed=seed, difficulty=difficulty, turn=FAMILIES[category.name].index(family))


def between(source, first, last):
    return source.partition(f"\n## {first}\n")[2].partition(f"\n## {last}\n")[0].strip()


def code_in(source, section):
    return re.search(rf"^## {section}\n+(`{{3,}})\w*\n(.*?)\n\1$", source, re.M | re.S)[2]


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def observe(category, recipe, inputs, sandbox):
    source = category.compose(recipe)
    if category.name in FUNCTIONS:
        spec, arguments = between(source, "Spec", "Reference"), list(map(decode, inputs))
        code = code_in(source, "Reference")
        outputs = sandbox.evaluate(code, "solve", arguments, seconds=10, language=category.name)
        assert {status for status, _ in outputs} == {"ok"}
    elif category.name == "repo":
        spec, outputs = _observe_repo(category, recipe, source, inputs, sandbox)
    else:
        # Here the seed's world is itself a part of the spec, so it is the fixed input.
        task = category.build(source, recipe, category.test_count(30), sandbox)
        spec, outputs = task.prompt, category.control("reference", task, "0", sandbox).text
        if category.name == "search":
            outputs = task.data["instances"]
        if category.name == "tools":
            spec = [spec, json.loads(code_in(source, "Tools"))]
            code = f"{code_in(source, 'Simulation')}\n{(FOLDER / 'play.py').read_text()}"
            outputs = sandbox.evaluate(code, "play", [[seed] for seed in inputs], seconds=10)
            assert {status for status, _ in outputs} == {"ok"}
    return {"spec": digest(spec), "outputs": digest(outputs)}


def _observe_repo(category, recipe, source, checks, sandbox):
    """A project's Python files are pinned by their names and by what they do, not by their layout."""
    listed = "".join(f"    yield {check!r}\n" for check in checks)
    source = source.replace(code_in(source, "Checks"), f"def generate_checks(rng):\n{listed}")
    task = category.build(source, recipe, len(checks), sandbox, own=True)
    files = category.workspace(task).files
    shown = {path: None if path.endswith(".py") else text for path, text in files.items()}
    project = task.data["project"]
    outputs = [[seen["status"], seen["stdout"], seen["contents"]] for seen in project["expected"]]
    untouched = category.grade(task, category.control("examples", task, "0", sandbox), sandbox)
    return [task.prompt, shown], [outputs, [outcome.verdict for outcome in untouched]]


def draw_inputs(category, recipe, sandbox):
    source = category.compose(recipe)
    if category.name in FUNCTIONS:
        code = f"{code_in(source, 'Generator')}\n{category.language.generator_wrapper}"
        steps = [[derive(recipe.seed), 36]] * 36
        drawn = sandbox.evaluate(code, "ubx_next_case", steps, seconds=10, language=category.name)
        short = [encode(case) for _, case in drawn if case and len(encode(case)) <= LONGEST_INPUT]
        return short[:: -max(1, len(short) // INPUTS)][:INPUTS]
    if category.name == "repo":
        exec(code_in(source, "Checks"), scope := {})
        return list(scope["generate_checks"](None))[:INPUTS]
    return [0, 1] if category.name == "tools" else []


def covering_seeds(category, family, difficulty):
    """Few seeds, whose tasks hold every phrase and piece of code that recurs among many."""
    if category.name == "search":
        # Such a task is slow to build, and its checker has tests of its own.
        return [difficulty]
    tried, recurs = (200, 3) if category.name in FUNCTIONS else (40, 4)
    phrases = {}
    for seed in map(str, range(tried)):
        source = category.compose(recipe_for(category, family, difficulty, seed))
        if category.name not in FUNCTIONS:
            source = between(source, "Job", "Files") or source.partition("\n## Witness\n")[0]
        masked = re.sub(r"\d+|`[^`\n]+`" + r"""|"\w+"|'\w+'""" * (category.name in FUNCTIONS), "0", source)
        lines = [line.split() for line in masked.splitlines()[1:]]
        phrases[seed] = {pair for words in lines for pair in zip(words, words[1:], words[2:], strict=False)}
    counts = Counter(phrase for found in phrases.values() for phrase in found)
    missing, seeds = {phrase for phrase, count in counts.items() if count >= recurs}, []
    while missing:
        seeds.append(max(phrases, key=lambda seed: len(phrases[seed] & missing)))
        missing -= phrases[seeds[-1]]
    return seeds


def path_of(name):
    return FOLDER / f"{name.replace('/', '-')}.json.xz"


def load(name):
    return json.loads(lzma.decompress(path_of(name).read_bytes()))


def record(name, sandbox):
    category_name, family = name.split("/")
    category, pins = category_named(category_name), {}
    for difficulty in DIFFICULTIES:
        pins[difficulty] = []
        for seed in covering_seeds(category, family, difficulty):
            recipe = recipe_for(category, family, difficulty, seed)
            inputs = draw_inputs(category, recipe, sandbox)
            seen = observe(category, recipe, inputs, sandbox)
            pins[difficulty].append({"seed": seed, "turn": recipe.turn, "inputs": inputs, "seen": seen})
    path_of(name).write_bytes(lzma.compress(json.dumps(pins).encode()))
    print(name, {difficulty: len(found) for difficulty, found in pins.items()}, flush=True)


if __name__ == "__main__":
    with contextlib.closing(open_sandbox("auto")) as opened:
        for each in sys.argv[1:]:
            record(each, opened)
