"""Code templates of the hard expression tasks."""

SHARED = r"""
import re
import sys

MODULUS = $modulus
BINARY = {
    $binary
}
UNARY = {
    $unary
}
LEVELS = $levels
TOKEN = re.compile(r"<[^>]*>|\d+| \S |\S")
MARKER = re.compile(r"<(\d+)(\D?)(\d*)>")


def binding(token, bracket):
    level, from_right = LEVELS[token.strip()]
    $binding
    $spacing
    return level, from_right


def operate(symbol, brackets, place, a, b):
    formula = BINARY[symbol]
    $combine
    $before
    result = formula(a, b)
    $after
    return result
"""

# Any stretch of text has a small summary: the unfinished operands at its two ends, and what the loosest chain
# between them does to a value that passes along it. Summaries of neighbouring stretches join.
SUMMARIES = """
$shared


CYCLE = $cycle
STATES = [(rest, done) for rest in range(CYCLE) for done in range(CYCLE)]
OPERAND = 99


def step(operator, known):
    symbol, bracket, from_right = operator

    def result(value, done):
        a, b = (known, value) if from_right else (value, known)
        return operate(symbol, bracket, done + 1, a, b)

    table = []
    for rest, done in STATES:
        here = result(rest, done)
        slope = (result(rest + CYCLE, done) - here) // CYCLE
        drift = (result(rest, done + CYCLE) - here) // CYCLE
        table.append((slope, drift, here - slope * rest - drift * done))
    return 1, table


def then(first, second):
    if first is None or second is None:
        return first or second
    count, table = first[0], []
    for (rest, done), (slope, drift, base) in zip(STATES, first[1]):
        a, b, c = second[1][(slope * rest + drift * done + base) % CYCLE * CYCLE + (done + count) % CYCLE]
        table.append((a * slope % MODULUS, (a * drift + b) % MODULUS, (a * base + b * count + c) % MODULUS))
    return count + second[0], table


def join(left, right):
    if left is None or right is None:
        return left or right
    if left[0] < right[0]:
        return (*left[:4], join(left[4], right))
    if right[0] < left[0]:
        return (right[0], join(left, right[1]), *right[2:])
    if left[0] == OPERAND:
        return OPERAND, left[1] + right[1], left[2] + right[2], left[3] + right[3]
    known = value(join(left[4], right[1]))
    if left[3][2]:
        return left[0], left[1], then(then(right[2], step(right[3], known)), left[2]), left[3], right[4]
    return left[0], left[1], then(then(left[2], step(left[3], known)), right[2]), right[3], right[4]


def value(summary):
    if summary[0] == OPERAND:
        _, before, result, after = summary
        for sign in after + before if $postfix_first else before + after:
            result = UNARY[sign](result) % MODULUS
        return result
    _, head, middle, (symbol, bracket, from_right), tail = summary
    ends, count = [value(head), value(tail)], 0
    if middle:
        count, table = middle
        slope, _, base = table[ends[from_right] % CYCLE * CYCLE]
        ends[from_right] = (slope * ends[from_right] + base) % MODULUS
    return operate(symbol, bracket, count + 1, *ends) % MODULUS


class Text:
    def __init__(self, token, *parts):
        self.token = token
        self.parts = parts
        self.numbers = token.isdigit() + sum([part.numbers for part in parts])
        self.summaries = {}

    def whole(self, bracket):
        if bracket not in self.summaries:
            self.summaries[bracket] = self.summarise(bracket)
        return self.summaries[bracket]

    def summarise(self, bracket):
        token = self.token
        if not token:
            return join(self.parts[0].whole(bracket), self.parts[1].whole(bracket))
        if self.parts:
            return OPERAND, "", value(self.parts[0].whole(token)), ""
        if token.isdigit():
            return OPERAND, "", int(token), ""
        if token in UNARY:
            return (OPERAND, token, 0, "") if token == "$prefix" else (OPERAND, "", 0, token)
        level, from_right = binding(token, bracket)
        return level, None, None, (token.strip(), bracket, from_right), None

    def cut(self, bracket, count):
        if not self.parts:
            return self.whole(bracket)
        if self.token:
            return OPERAND, "", value(self.parts[0].cut(self.token, count)), ""
        left, right = self.parts
        if count <= left.numbers:
            return left.cut(bracket, count)
        return join(left.whole(bracket), right.cut(bracket, count - left.numbers))


def paste(texts):
    half = len(texts) // 2
    return Text("", paste(texts[:half]), paste(texts[half:])) if half else texts[0]


def repeat(text, symbol, copies):
    parts, block = [text], Text("", Text(symbol), text)
    for bit in reversed(bin(copies - 1)[2:]):
        if bit == "1":
            parts.append(block)
        block = Text("", block, block)
    return paste(parts)


def solve(pieces, queries):
    sys.setrecursionlimit(20000)
    texts = []
    for piece in pieces:
        groups = [[]]
        for token in TOKEN.findall(piece):
            if token in "({":
                groups.append([token])
            elif token in ")}":
                bracket, *inside = groups.pop()
                groups[-1].append(Text(bracket, paste(inside)))
            elif marker := MARKER.match(token):
                groups[-1].append(repeat(texts[int(marker[1])], marker[2], int(marker[3] or 1)))
            else:
                groups[-1].append(Text(token))
        texts.append(paste(groups[0]))
    return {
        "pieces": [value(text.whole("(")) for text in texts],
        "queries": [value(texts[i].cut("(", k)) for i, k in queries],
    }
"""

WRITTEN_OUT = """
$shared


def full_text(pieces, i):
    for token in TOKEN.findall(pieces[i]):
        marker = MARKER.match(token)
        if not marker:
            yield token
            continue
        for copy in range(int(marker[3] or 1)):
            if copy:
                yield marker[2]
            yield from full_text(pieces, int(marker[1]))


def shortened(tokens, count):
    closing = []
    for token in tokens:
        yield token
        if token in "({":
            closing.append(")" if token == "(" else "}")
        elif token in ")}":
            closing.pop()
        count -= token.isdigit()
        if count == 0:
            break
    yield from reversed(closing)


def read(tokens, bracket):
    operands, operators = [], []
    before, after = [], []
    while True:
        token = next(tokens, ")")
        if token in UNARY:
            (before if token == "$prefix" else after).append(token)
        elif token in "({":
            value = read(tokens, token)
        elif token.isdigit():
            value = int(token)
        else:
            for sign in after + before if $postfix_first else before + after:
                value = UNARY[sign](value) % MODULUS
            operands.append(value)
            before, after = [], []
            if token in ")}":
                return evaluate(operands, operators, bracket)
            operators.append(token)


def evaluate(operands, operators, bracket):
    if not operators:
        return operands[0]
    loosest, from_right = min(binding(token, bracket) for token in operators)
    chain = [i for i, token in enumerate(operators) if binding(token, bracket)[0] == loosest]
    values = [
        evaluate(operands[start + 1 : stop + 1], operators[start + 1 : stop], bracket)
        for start, stop in zip([-1, *chain], [*chain, len(operators)])
    ]
    if from_right:
        chain.reverse()
        values.reverse()
    result = values[0]
    for place, i in enumerate(chain, 1):
        a, b = (values[place], result) if from_right else (result, values[place])
        result = operate(operators[i].strip(), bracket, place, a, b) % MODULUS
    return result


def solve(pieces, queries):
    return {
        "pieces": [read(full_text(pieces, i), "(") for i in range(len(pieces))],
        "queries": [read(shortened(full_text(pieces, i), k), "(") for i, k in queries],
    }
"""

GENERATOR = """
SYMBOLS = $symbols
BRACKETS = $brackets


def decorate(rng, text):
    $decorate
    return text


def operator(rng, symbols, spaces):
    symbol = rng.choice(symbols)
    if spaces:
        $spelling
        return symbol
    return symbol


def marker(rng, sizes, symbols, room, most_copies):
    fitting = [i for i, size in enumerate(sizes) if size <= room]
    if not fitting:
        return str(rng.randint(0, 99)), 1
    i = rng.choice(fitting[-rng.choice([1, 2, 9]) :])
    copies = rng.randint(1, min(most_copies, room // sizes[i]))
    repeat = f"{rng.choice(symbols)}{copies}" if copies > 1 or rng.random() < 0.1 else ""
    return f"<{i}{repeat}>", copies * sizes[i]


def piece(rng, sizes, terms, room, most_copies, symbols, spaces):
    text, size = "", 0
    share = max(1, room // terms)
    for _ in range(terms):
        roll = rng.random()
        if roll < 0.15 and terms > 1:
            opening, closing = rng.choice(BRACKETS + BRACKETS[1:])
            length = rng.randint(1, min(3, terms - 1))
            inside, count = piece(rng, sizes, length, share, most_copies, SYMBOLS, True)
            term = opening + inside + closing
        elif roll < 0.55:
            term, count = marker(rng, sizes, symbols, share, most_copies if rng.random() < 0.4 else 1)
        else:
            term, count = str(rng.randint(0, rng.choice([9, 99, 99]))), 1
        text += (operator(rng, symbols, spaces) if text else "") + decorate(rng, term)
        size += count
    return text, size


def make_case(rng, count, terms, room, most_copies, queries, variety=4):
    # With little variety one chain runs through many pieces; with much, chains begin and end inside them.
    usual = rng.sample(SYMBOLS, min(variety, len(SYMBOLS)))
    pieces, sizes = [], []
    while len(pieces) < count:
        mixed = variety == 4 or rng.random() < 0.15
        # The room grows from piece to piece, so that late pieces can still repeat their neighbours.
        allowed = max(terms * 3, room >> (2 * (count - 1 - len(pieces)) if room > 10**6 else 0))
        length = rng.randint(1, terms) if rng.random() < 0.25 else terms
        text, size = piece(rng, sizes, length, allowed, most_copies, SYMBOLS if mixed else usual, mixed)
        if len(text) <= 400 and size <= 10**15:
            pieces.append(text)
            sizes.append(size)
    asked = [rng.randrange(count // 2, count) for _ in range(queries)]
    return [pieces, [[i, sizes[i] if rng.random() < 0.1 else rng.randint(1, sizes[i])] for i in asked]]


def large_case(rng, variety):
    while True:
        pieces, queries = make_case(rng, rng.randint(22, 24), 9, 10**15, 10**6, 5, variety)
        if sum(map(len, pieces)) >= 1000 and max(k for _, k in queries) > 10**10:
            return [pieces, queries]


def generate_tests(rng):
    yield make_case(rng, 1, 1, 1, 1, 0)
    yield make_case(rng, 1, 8, 8, 1, 2)
    yield make_case(rng, 4, 1, 9, 3, 2)
    yield make_case(rng, 5, 2, 40, 5, 3, 1)
    for _ in range(14):
        yield make_case(rng, rng.randint(2, 3), 3, 15, 3, rng.randint(1, 2))
    for _ in range(22):
        count, terms = rng.randint(3, 5), rng.randint(3, 4)
        yield make_case(rng, count, terms, 200, 9, rng.randint(2, 3), rng.choice([1, 2, 4]))
    for variety in rng.sample([1, 2, 4], 2):
        yield large_case(rng, variety)
"""
