"""A made-up data set in HumanEval's format, and scripted models for it. Each is a function of the prompt."""

import json
import random
import re
import string
from dataclasses import dataclass

_ORIGINAL = r"leave remainder (\d+) when divided by (\d+), and multiply that sum by (\d+)"
_RETOLD = r"packed in rows of (\d+) with exactly (\d+) left over earns (\d+) coins"


@dataclass(frozen=True)
class Rule:
    remainder: int
    modulus: int
    factor: int

    @staticmethod
    def read(prompt):
        if found := re.search(_RETOLD, prompt):
            return Rule(int(found[2]), int(found[1]), int(found[3]))
        return Rule(*map(int, re.search(_ORIGINAL, prompt).groups()))

    @property
    def name(self):
        return f"residue_total_{self.factor}"

    def __call__(self, values, bonus):
        return self.factor * sum(v for v in values if v % self.modulus == self.remainder) + bonus

    def code(self, values, bonus):
        return f"{self.factor} * sum(v for v in {values} if v % {self.modulus} == {self.remainder}) + {bonus}"


def problem(number):
    rule = Rule(number % 3, 3 + number % 4, number + 2)
    rng = random.Random(number)
    cases = [([rng.randint(1, 99) for _ in range(size)], rng.randint(1, 50)) for size in (0, 4, 8, 12)]
    prompt = f'''from typing import List


def {rule.name}(values: List[int], bonus: int) -> int:
    """Add up the entries of values that leave remainder {rule.remainder} when divided by {rule.modulus}, \
and multiply that sum by {rule.factor}.
    Return the product plus bonus.
    >>> {rule.name}([3, 4, 5, 6], 1)
    {rule([3, 4, 5, 6], 1)}
    >>> {rule.name}([], 7)
    7
    """
'''
    checks = "".join(f"    assert candidate({xs}, {bonus}) == {rule(xs, bonus)}\n" for xs, bonus in cases)
    return {
        "task_id": f"MadeUp/{number}",
        "prompt": prompt,
        "entry_point": rule.name,
        "canonical_solution": f"    return {rule.code('values', 'bonus')}\n",
        "test": f"def check(candidate):\n{checks}",
    }


def write_dataset(path, count=16):
    """Each problem has four hidden tests. `path` ends in .jsonl."""
    path.write_text("".join(json.dumps(problem(number)) + "\n" for number in range(count)))
    return path


def twin_teacher(prompt):
    """Retells the problem in a teacher prompt, with its arguments swapped and its result in a dict."""
    rule = Rule.read(prompt)
    name = "wage_at_" + "".join(random.Random(prompt).choices(string.ascii_lowercase, k=6))
    return f'''# Orchard wages

## Spec

```python
def {name}(tip: int, baskets: list[int]) -> dict[str, int]:
    """A basket of pears that can be packed in rows of {rule.modulus} with exactly {rule.remainder} left \
over earns {rule.factor} coins a pear.
    Other baskets earn nothing. The picker also gets a tip. Report all pay under the key "coins".
    >>> {name}(1, [3, 4, 5, 6])
    {{"coins": {rule([3, 4, 5, 6], 1)}}}
    >>> {name}(7, [])
    {{"coins": 7}}
    """
```

## Reference

```python
def {name}(tip, baskets):
    return {{"coins": {rule.code("baskets", "tip")}}}
```

## Mapping

```python
def map_input(values, bonus):
    return [bonus, values]

def restore_input(tip, baskets):
    return [baskets, tip]

def map_output(result):
    return {{"coins": result}}

def restore_output(result):
    return result["coins"]
```
'''


def solver(prompt):
    """Reads the rule from the text, so it solves originals and both kinds of twin."""
    body = Rule.read(prompt).code
    result = f"{{'coins': {body('b', 'a')}}}" if re.search(_RETOLD, prompt) else body("a", "b")
    return _reply(prompt, result)


def memoriser(prompt):
    """Recalls a solution by the function's published name. For any other name it guesses."""
    known = re.fullmatch(r"residue_total_(\d+)", _function(prompt))
    if not known:
        return _reply(prompt, "-1")
    row = problem(int(known[1]) - 2)
    return f"```python\n{row['prompt']}{row['canonical_solution']}```"


def _function(prompt):
    return re.search(r"def (\w+)\(", prompt)[1]


def _reply(prompt, result):
    return f"```python\ndef {_function(prompt)}(a, b):\n    return {result}\n```"
