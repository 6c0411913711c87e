"""Code templates of the hard scheduling tasks."""

# Two candidates take turns as a straight line crosses a grid, so Euclid's algorithm writes their order as a
# small tree of words. A word is passed over whole unless a release, a finish or a probe falls inside it.
EUCLID = """
class Word:
    def __init__(self, firsts, seconds, halves=()):
        self.firsts = firsts
        self.seconds = seconds
        self.halves = halves
        self.effects = {}


def join(*words):
    whole = None
    for word in filter(None, words):
        if whole:
            word = Word(whole.firsts + word.firsts, whole.seconds + word.seconds, (whole, word))
        whole = word
    return whole


def power(word, times):
    if times < 2:
        return word if times else None
    half = power(word, times // 2)
    return join(half, half, word if times % 2 else None)


def line(rise, run, offset, steps, up, right):
    height = (rise * steps + offset) // run
    if height == 0:
        return power(right, steps)
    if rise >= run:
        return line(rise % run, run, offset, steps, up, join(power(up, rise // run), right))
    before, offset = divmod(run - offset - 1, rise)
    after = steps - before - (run * (height - 1) + offset) // rise
    return join(power(right, before), up, line(run, rise, offset, height - 1, right, up), power(right, after))


def opening(time):
    $opening
    return time


def solve(jobs, probes):
    $columns
    left = list(work)
    mark = {}
    finish = [0] * len(jobs)
    totals = [0] * len(jobs)
    answers = [0] * len(probes)
    asked = sorted(((t, j, i) for i, (j, t) in enumerate(probes)), reverse=True)
    clock, state = 0, (0, None, 0)

    def run(j, amount, state):
        now, last, count = state
        length = amount
        $length
        ready = end = now + length
        $rest
        ready = opening(ready)
        slope = $slope
        return ready - now, (ready % $period, j, count), slope, $score - slope * now, length

    def effect(word, state):
        known = word.effects.get(state)
        if known is None:
            if word.halves:
                time, middle, p, q, r, s = effect(word.halves[0], state)
                more, after, w, x, y, z = effect(word.halves[1], middle)
                known = time + more, after, p + w, q + x + w * time, r + y, s + z + y * time
            else:
                j = a if word.firsts else b
                time, after, slope, score, _ = run(j, batch[j], state)
                known = time, after, *((slope, score, 0, 0) if word.firsts else (0, 0, slope, score))
            word.effects[state] = known
        return known

    def winner(last):
        return $tie

    def words():
        first, second = Word(1, 0), Word(0, 1)
        if a == b:
            yield power(first, left[a])
        # A tie may hang on the previous run, which follows a pattern only once both have had a turn.
        waiting = {a, b}
        while waiting or abs(mark[a] - mark[b]) == stride[a] == stride[b]:
            j = winner(state[1]) if mark[a] == mark[b] else min(a, b, key=mark.get)
            yield power(first if j == a else second, max(1, abs(mark[a] - mark[b]) // stride[j]))
            waiting.discard(j)
        if mark[a] == mark[b] and stride[a] == stride[b]:
            one, two = (first, second) if winner(state[1]) == a else (second, first)
            again = winner(b if one is first else a) == winner(state[1])
            yield power(join(one, two, *((one, two) if again else (two, one))), left[a])
        lead = mark[a] - mark[b] - (winner(min(a, b, key=stride.__getitem__)) == a)
        while lead < -stride[b]:
            yield first
            lead += stride[a]
        ahead, offset = divmod(lead + stride[b], stride[b])
        yield join(power(second, ahead), first, line(stride[a], stride[b], offset, left[a], second, first))

    def answer_until(time):
        while asked and asked[-1][0] < time:
            _, j, i = asked.pop()
            answers[i] = totals[j] % 1000000007

    def share(until):
        nonlocal clock, state
        for whole in words():
            stack = [whole]
            while stack:
                if clock >= until:
                    return
                answer_until(clock)
                limit = min(until, asked[-1][0] + 1) if asked else until
                word = stack.pop()
                while word.halves and (
                    word.firsts * batch[a] >= left[a]
                    or word.seconds * batch[b] >= left[b]
                    or clock + effect(word, state)[0] > limit
                ):
                    word, later = word.halves
                    stack.append(later)
                j = a if word.firsts else b
                if left[j] <= batch[j]:
                    time, state, slope, score, length = run(j, left[j], state)
                    totals[j] += slope * clock + score
                    finish[j], left[j] = clock + length, 0
                    clock += time
                    return
                time, state, p, q, r, s = effect(word, state)
                totals[a] += p * clock + q
                totals[b] += r * clock + s
                left[a] -= word.firsts * batch[a]
                left[b] -= word.seconds * batch[b]
                mark[a] += word.firsts * stride[a]
                mark[b] += word.seconds * stride[b]
                clock += time

    while any(left):
        for j in range(len(jobs)):
            if j not in mark and release[j] <= clock:
                marks = [mark[other] for other in mark if left[other]]
                mark[j] = handicap[j] + $base
        until = min((release[j] for j in range(len(jobs)) if j not in mark), default=10**15)
        pair = sorted((j for j in mark if left[j]), key=lambda j: ($rank))[:2]
        if pair:
            a, b = pair[0], pair[-1]
            share(until)
        else:
            clock = opening(until)
            state = (clock % $period, *state[1:])
    answer_until(10**15)
    return {"finish": finish, "probes": answers}
"""

RUN_BY_RUN = """
def solve(jobs, probes):
    $columns
    left = list(work)
    mark, finish = {}, {}
    answers = [0] * len(probes)
    now = end = runs = streak = 0
    last = None
    while len(finish) < len(jobs):
        queue = [j for j in range(len(jobs)) if release[j] <= now and j not in finish]
        if now < end or not queue or ($naive_pause):
            now += 1
            continue
        for j in queue:
            if j not in mark:
                marks = [mark[other] for other in queue if other in mark]
                mark[j] = handicap[j] + $base
        j, *others = sorted(queue, key=lambda j: ($rank))
        if others:
            a, b = j, others[0]
            j = a if mark[a] < mark[b] else b if mark[b] < mark[a] else $tie
        runs += 1
        streak = streak + 1 if last == j else 1
        length = min(batch[j], left[j])
        left[j] -= length
        $naive_length
        end = now + length
        for i, (job, t) in enumerate(probes):
            if job == j and now <= t:
                answers[i] = (answers[i] + $score) % 1000000007
        mark[j] += stride[j]
        last = j
        if left[j] == 0:
            finish[j] = end
    return {"finish": [finish[j] for j in range(len(jobs))], "probes": answers}
"""

GENERATOR = """
def make_case(rng, count, most_work, strides, spread, horizon, probes):
    jobs = []
    for j in range(count):
        release = rng.randint(0, horizon) if rng.random() < 0.7 else 0
        work = rng.randint(1 + most_work // 3, most_work)
        batch = rng.randint(1, rng.choice([2, 6]))
        stride = rng.choice(strides)
        handicap = rng.randint(0, spread) * rng.choice([0, 1, strides[0]])
        priority = rng.randint(0, rng.choice([1, 9]))
        jobs.append([$fields])
    span = horizon + 3 * count * most_work
    return [jobs, [[rng.randrange(count), int(rng.random() * span)] for _ in range(probes)]]


def large_strides(rng, shape):
    if shape == 0:
        return [rng.randint(3 * 10**6, 10**7) for _ in range(30)]
    if shape == 1:
        # Nearly equal strides alternate for a very long time before the pattern slips.
        base = rng.randint(5 * 10**6, 9 * 10**6)
        return [base, base, base + 1, base + rng.randint(2, 999), base // 2 + 1, base * 2 // 3]
    if shape == 2:
        return [1346269, 2178309, 3524578, 5702887, 9227465, rng.randint(1, 9)]
    # A common factor makes ties recur.
    unit = rng.randint(2, 5)
    return [unit * rng.randint(10**6, 2 * 10**6) for _ in range(6)]


def generate_tests(rng):
    yield make_case(rng, 1, 1, [1], 0, 0, 0)
    yield make_case(rng, 1, 20, [3], 5, 30, 2)
    yield make_case(rng, 2, 30, [2], 0, 0, 3)
    yield make_case(rng, 4, 6, [1, 2], 3, 150, 4)
    for _ in range(10):
        yield make_case(rng, rng.randint(2, 3), 14, [2, 3, 5], 4, 15, rng.randint(2, 3))
    for _ in range(26):
        count, most_work = rng.randint(2, 4), rng.choice([30, 60, 150])
        strides = [rng.randint(1, rng.choice([4, 13])) for _ in range(rng.randint(1, 5))]
        horizon = rng.choice([1, 2, 6]) * most_work
        yield make_case(rng, count, most_work, strides, rng.choice([0, 3, 12]), horizon, rng.randint(4, 9))
    for shape in rng.sample(range(4), 2):
        spread = rng.choice([9, 10**7])
        yield make_case(rng, rng.randint(6, 8), 10**9, large_strides(rng, shape), spread, 4 * 10**9, 500)
"""
