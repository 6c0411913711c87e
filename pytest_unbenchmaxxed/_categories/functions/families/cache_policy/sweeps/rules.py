"""The rules and questions that a hard cache task is drawn from."""

import random

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause


def sizing(rng: random.Random) -> Clause:
    """Sizes repeat with the key's `period`. None is above 12."""
    period, extra = rng.randint(2, 3), rng.randint(2, 5)
    multiple = f"if its key is a multiple of {period} (as 0 is), and otherwise its grade"
    words, code = rng.choice(
        [
            (f"`grade + (key mod {period})`", f"grade + key % {period}"),
            (f"its grade plus {extra} {multiple}", f"grade + {extra} * (key % {period} == 0)"),
            (f"twice its grade {multiple}", f"grade if key % {period} else 2 * grade"),
            (f"`1 + grade * (key mod {period})`, but at most 12", f"min(12, 1 + grade * (key % {period}))"),
        ]
    )
    return Clause(words, size=code, period=str(period))


def on_hit(rng: random.Random) -> Clause:
    moves = "The entry moves to the back of the queue"
    stays = "; otherwise it stays where it is."
    least = rng.randint(3, 4)
    words, code = rng.choice(
        [
            (f"{moves}.", "True"),
            ("The entry stays where it is in the queue.", "False"),
            (f"{moves} if its grade is at most the request's `grade`{stays}", "held <= grade"),
            (f"{moves} if its grade differs from the request's `grade`{stays}", "held != grade"),
            (f"{moves} if the request's `grade` is {least} or more{stays}", f"grade >= {least}"),
        ]
    )
    return Clause(words, refreshes=code)


def overshoot(rng: random.Random) -> Clause:
    """At most 24, so that eviction never empties a cache of the least capacity."""
    extra = rng.randint(3, 9)
    words, code = rng.choice(
        [
            (f"the new entry's size plus {extra}", f"size + {extra}"),
            ("twice the new entry's size", "2 * size"),
            (f"the new entry's size plus its grade plus {extra // 2}", f"size + grade + {extra // 2}"),
        ]
    )
    return Clause(words, wanted=code)


def second_verb(rng: random.Random) -> Clause:
    verb, effect, code, naive = rng.choice(
        [
            (
                "drop",
                "leaves the cache; this is not an eviction",
                "free += weight(stretch)",
                "free += size_of(key, cache.pop(key))",
            ),
            ("keep", "moves to the back of the queue", "push(*stretch)", "cache.move_to_end(key)"),
            (
                "shun",
                "moves to the front of the queue",
                "queue.insert(0, [key + way * (count - 1), count, -way, held])",
                "cache.move_to_end(key, last=False)",
            ),
        ]
    )
    return Clause(
        f'`["{verb}", first, last]`: the entry of each visited key, if there is one, {effect}.',
        verb=verb,
        other=code,
        naive_other=naive,
    )


def question(rng: random.Random) -> Clause:
    words, code = rng.choice(
        [
            ("the number of entries evicted during it", "evictions"),
            ("the sum of the keys of the entries evicted during it, modulo 1000000007", "keys % 1000000007"),
            ("the number of entries evicted during it plus the free space just after it", "evictions + free"),
        ]
    )
    return Clause(words, answer=code)
