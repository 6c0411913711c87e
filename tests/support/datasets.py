"""Made-up rows in the shape of EvalPlus's. Each reference returns an expression of `x` and `y`."""


def plus(result, base, more=(), name="f", atol=0):
    return {
        "task_id": "HumanEval/1",
        "prompt": f'def {name}(x, y=0):\n    """Do it."""\n',
        "entry_point": name,
        "canonical_solution": f"    return {result}\n",
        "base_input": base,
        "plus_input": more,
        "atol": atol,
        "contract": "",
    }


def mbpp_plus(number, result, base, name="f"):
    return plus(result, base, {}, name) | {
        "task_id": f"Mbpp/{number}",
        "prompt": f'"""\nDo it.\nassert {name}(1) == 1\n"""\n',
        "canonical_solution": f"import re\ndef {name}(x, y=0):\n    return {result}\n",
    }
