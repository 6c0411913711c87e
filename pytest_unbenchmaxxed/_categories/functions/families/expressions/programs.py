"""Code templates of the expression family: two parsers, and ways to answer many questions about one tree."""

SOLUTION = r"""
import re
import sys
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
    def __init__(self, function, kids, value):
        self.function = function
        self.kids = kids
        self.value = value
        self.parent = None
        for kid in kids:
            kid.parent = self

    def given(self, kid, value):
        return self.function(*[value if each is kid else each.value for each in self.kids]) % MODULUS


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
        nodes.append(Node(function, kids, function(*[kid.value for kid in kids]) % MODULUS))
        return nodes[-1]

    def constant(value):
        nodes.append(Node(None, (), value))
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


$method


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

RECURSIVE_DESCENT = """
sys.setrecursionlimit(50000)
tokens.append("end")
at = 0

def operand():
    nonlocal at
    before, after = [], []
    while tokens[at] == "$prefix":
        before.append(tokens[at])
        at += 1
    position = at
    at += 1
    if tokens[position] in "([{":
        brackets.append(tokens[position])
        node = close(position, expression(-99))
        at += 1
    else:
        node = atom(position)
    while tokens[at] == "$postfix":
        after.append(tokens[at])
        at += 1
    for symbol in after + before if $postfix_first else before + after:
        node = apply(UNARY[symbol], node)
    return node

def expression(least):
    nonlocal at
    node = operand()
    while tokens[at].strip() in BINARY:
        position = at
        level, from_right = binding(tokens[at], brackets[-1])
        if level < least:
            break
        at += 1
        node = combine(position, node, expression(level if from_right else level + 1))
    return node

expression(-99)
"""

# Every operator of a hard task is linear in each operand, so the whole is linear in any one node.
LINES_FROM_THE_ROOT = """
def influence(nodes):
    lines = {nodes[-1]: (1, 0)}
    for node in reversed(nodes):
        slope, base = lines[node]
        for kid in node.kids:
            zero = node.given(kid, 0)
            lines[kid] = (slope * (node.given(kid, 1) - zero) % MODULUS, (slope * zero + base) % MODULUS)
    return lambda node, value: (lines[node][0] * value + lines[node][1]) % MODULUS
"""

WALK_TO_THE_ROOT = """
def influence(nodes):
    def what_if(node, value):
        while node.parent is not None:
            node, value = node.parent, node.parent.given(node, value)
        return value

    return what_if
"""

# Each heavy path keeps the composition of its nodes' lines in a segment tree.
HEAVY_PATHS = """
def editor(nodes):
    for node in nodes:
        node.size = 1 + sum([kid.size for kid in node.kids])
        node.heavy = max(node.kids, key=lambda kid: kid.size) if node.kids else None

    def line(node):
        if node.heavy is None:
            return 0, node.value
        zero = node.given(node.heavy, 0)
        return node.given(node.heavy, 1) - zero, zero

    def refresh(tree, indices):
        for i in indices:
            (a, b), (c, d) = tree[2 * i], tree[2 * i + 1]
            tree[i] = (a * c % MODULUS, (a * d + b) % MODULUS)

    for top in nodes:
        if top.parent is None or top.parent.heavy is not top:
            path = [top]
            while path[-1].heavy is not None:
                path.append(path[-1].heavy)
            width = 1 << (len(path) - 1).bit_length()
            tree = [(1, 0)] * (2 * width)
            for i, node in enumerate(path, width):
                node.place = (top, tree, i)
                tree[i] = line(node)
            refresh(tree, range(width - 1, 0, -1))

    def edit(node, value):
        node.value = value
        while node is not None:
            top, tree, i = node.place
            tree[i] = line(node)
            refresh(tree, [i >> shift for shift in range(1, i.bit_length())])
            top.value = tree[1][1]
            node = top.parent
        return nodes[-1].value

    return edit
"""

EDIT_TO_THE_ROOT = """
def editor(nodes):
    def edit(node, value):
        node.value = value
        while node.parent is not None:
            node = node.parent
            node.value = node.function(*[kid.value for kid in node.kids]) % MODULUS
        return node.value

    return edit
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


def make_case(rng, text, count, centre=None):
    $arguments
    return [$parameters]


$large_case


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

DEEP_CASE = """
def deep_case(rng, layers, count):
    # A zero could wipe out all that lies below it, so there is none here.
    before, after = [], []
    for _ in range(layers):
        term = decorate(rng, str(rng.randint(1, 99)))
        opening, closing = rng.choice(BRACKETS)
        if rng.random() < 0.5:
            before.append(term + operator(rng, "", "") + opening)
            after.append(closing)
        else:
            before.append(opening)
            after.append(closing + operator(rng, "", "") + term)
    start = "".join(reversed(before))
    return make_case(rng, start + "7" + "".join(after), count, centre=len(start))
"""

QUERIES = """
pattern = $pattern
total = len(re.findall(pattern, text))
indices = [rng.randrange(total) for _ in range(count if total and centre is None else 0)]
if centre is not None:
    middle = len(re.findall(pattern, text[:centre]))
    offsets = [int((rng.random() - 0.5) * rng.random() * total) for _ in range(count)]
    indices = [(middle + offset) % total for offset in offsets]
least = int(centre is not None)
queries = [[i, $second] for i in indices]
"""
