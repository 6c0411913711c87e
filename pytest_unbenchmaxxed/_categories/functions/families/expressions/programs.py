"""Code templates of the easy and medium expression tasks."""

SOLUTION = r"""
import re
from math import gcd

MODULUS = $modulus
BINARY = {
    $binary
}
UNARY = {
    $unary
}
LEVELS = $levels


class Node:
    def __init__(self, value):
        self.value = value


def binding(token, bracket):
    level, from_right = LEVELS[token.strip()]
    $binding
    $spacing
    return level, from_right


def parse(text$variable):
    $rewrite
    tokens = re.findall(r"\d+| \S |\S", text)
    nodes = []
    numbers, operators, groups = {}, {}, {}
    brackets = [""]
    $setup

    def apply(function, *kids):
        nodes.append(Node(function(*[kid.value for kid in kids]) % MODULUS))
        return nodes[-1]

    def constant(value):
        nodes.append(Node(value))
        return nodes[-1]

    def atom(position):
        token = tokens[position]
        $atom
        node = numbers[position] = constant(int(token))
        $number
        return node

    def combine(position, a, b):
        $combine
        operators[position] = apply(BINARY[tokens[position].strip()], a, b)
        return operators[position]

    def close(position, node):
        bracket = brackets.pop()
        $close
        groups[position] = node
        $closed
        return node

    $parser
    return nodes, *([found[position] for position in sorted(found)] for found in (numbers, operators, groups))


def solve($parameters):
    $result
"""

SHUNTING_YARD = """
operands, pending = [], []

def reduce(level, from_right):
    while pending and (pending[-1][0] > level or (pending[-1][0] == level and not from_right)):
        position = pending.pop()[1]
        last = operands.pop()
        if tokens[position] in UNARY:
            operands.append(apply(UNARY[tokens[position]], last))
        else:
            operands.append(combine(position, operands.pop(), last))

for position, token in enumerate(tokens):
    if token in "([{":
        brackets.append(token)
        pending.append((-99, position))
    elif token in ")]}":
        reduce(-99, True)
        operands.append(close(pending.pop()[1], operands.pop()))
    elif token == "$prefix":
        pending.append((99, position))
    elif token == "$postfix":
        reduce(99, $postfix_first)
        operands.append(apply(UNARY[token], operands.pop()))
    elif token.strip() in BINARY:
        level, from_right = binding(token, brackets[-1])
        reduce(level, from_right)
        pending.append((level, position))
    else:
        operands.append(atom(position))
reduce(-99, True)
"""

GENERATOR = r"""
import re

MODULUS = $modulus
SYMBOLS = $symbols
BRACKETS = $brackets


def decorate(rng, text):
    $decorate
    return text


def atom(rng, least):
    $special_atom
    return str(rng.choice([least, 1, 2]) if rng.random() < 0.2 else rng.randint(least, rng.choice([9, 99])))


def operator(rng, left, right):
    symbol = rng.choice(SYMBOLS)
    $spelling
    return symbol


def expression(rng, size, depth=0):
    if size == 1 and rng.random() < 0.9:
        return decorate(rng, atom(rng, 0))
    parts = size if depth >= 8 else min(size, rng.randint(2, 6 + size // 20))
    cuts = [0, *sorted(rng.sample(range(1, size), parts - 1)), size]
    text = ""
    for start, stop in zip(cuts, cuts[1:]):
        if depth >= 8 or (stop - start == 1 and rng.random() < 0.93):
            part = atom(rng, 0)
        else:
            opening, closing = rng.choice(BRACKETS)
            part = opening + expression(rng, stop - start, depth + 1) + closing
        part = decorate(rng, part)
        text += operator(rng, text, part) + part if text else part
    return text


def make_case(rng, text, count):
    $arguments
    return [$parameters]


def generate_tests(rng):
    yield make_case(rng, str(rng.randint(0, 99)), 1)
    yield make_case(rng, "((" + expression(rng, 1) + "))", 2)
    yield make_case(rng, expression(rng, 2), 0)
    yield make_case(rng, expression(rng, 12, depth=8), 4)
    for _ in range(10):
        yield make_case(rng, expression(rng, rng.randint(3, 5)), rng.randint(2, 3))
    for _ in range(26):
        yield make_case(rng, expression(rng, rng.randint(7, 30)), rng.randint(4, 10))
    $large
"""
