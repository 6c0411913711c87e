"""Deals out a fresh suite's slots. The first ones are the same at any size, and balanced."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._records import BUILTIN, DIFFICULTIES, Difficulty, Manifest, Mix, Slot
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._sources.recipes import difficulties

GROUP_SHARES = {"agentic": 6, "coding": 10, "reasoning": 4}
_TRIO = len(DIFFICULTIES)


def by_group(names: Sequence[str]) -> dict[str, float]:
    """Each category's share, where the groups have theirs."""
    groups = {name: registry.category(name).group for name in names}
    members = Counter(groups.values())
    return {name: GROUP_SHARES[group] / members[group] for name, group in groups.items()}


def deal(mix: Mix, seed: str, count: int, kept: Sequence[Slot] = ()) -> tuple[Slot, ...]:
    """`count` slots, which begin with those that are `kept`. The others even out what those lack."""
    dealer = _Dealer(mix, seed, count + -count % _TRIO)
    slots = [
        slot for start in range(0, count, _TRIO) for slot in dealer.trio(start, kept[start : start + _TRIO])
    ]
    return tuple(slots[:count])


class _Dealer:
    """Whatever is furthest behind its share comes next: first the category, then the teacher, then levels."""

    def __init__(self, mix: Mix, seed: str, count: int) -> None:
        self._mix = mix
        self._levels = difficulties(seed, count, "mixed" if mix.difficulty == "auto" else mix.difficulty)
        self._dealt = Counter[tuple[str | None, str | None, Difficulty | None]]()
        """By category, teacher and level. None stands for any."""

    def trio(self, start: int, kept: Sequence[Slot]) -> Iterator[Slot]:
        slots = []
        for place in range(_TRIO):
            slot = kept[place] if place < len(kept) else self._next(start + place + 1)
            self._dealt.update(_cells(slot, None))
            slots.append(slot)

        def unevenness(levels: Sequence[Difficulty]) -> tuple[int, int]:
            moved = sum(slot.difficulty != level for slot, level in zip(kept, levels, strict=False))
            cells = (cell for slot, level in zip(slots, levels, strict=True) for cell in _cells(slot, level))
            return moved, sum(self._dealt[cell] for cell in cells)

        # Of equally even orders, the seed's own comes first.
        levels = min(permutations(self._levels[start : start + _TRIO]), key=unevenness)
        for place, slot in enumerate(slots):
            placed = slot if place < len(kept) else slot.model_copy(update={"difficulty": levels[place]})
            self._dealt.update(_cells(placed, placed.difficulty))
            yield placed

    def _next(self, number: int) -> Slot:
        mix, dealt = self._mix, self._dealt
        whole = sum(mix.shares.values())
        name = max(
            mix.shares, key=lambda each: round(mix.shares[each] * number / whole - dealt[each, None, None], 9)
        )
        authors = mix.authors if registry.category(name).takes_teachers else {BUILTIN: ()}
        teacher = min(authors, key=lambda each: (dealt[name, each, None], dealt[None, each, None]))
        reviewers = authors[teacher]
        return Slot(
            number=number,
            category=name,
            group=registry.category(name).group,
            difficulty=self._levels[number - 1],
            tests=mix.tests[name],
            teacher=teacher,
            reviewer=reviewers[dealt[None, teacher, None] % len(reviewers)] if reviewers else None,
        )


def _cells(slot: Slot, level: Difficulty | None) -> list[tuple[str | None, str | None, Difficulty | None]]:
    return [(slot.category, None, level), (None, slot.teacher, level), (slot.category, slot.teacher, level)]


def mix_of(manifest: Manifest) -> Mix:
    """Release 0.1 saved none, so its slots must tell."""
    if manifest.mix:
        return manifest.mix
    slots = manifest.slots
    counts, levels = Counter(slot.category for slot in slots), {slot.difficulty for slot in slots}
    even = max(counts.values()) - min(counts.values()) <= 1
    as_if_mixed = [slot.difficulty for slot in slots] == difficulties(manifest.seed, len(slots), "mixed")
    one_level = levels.pop() if len(levels) == 1 and not as_if_mixed else "mixed"
    return Mix(
        shares=dict.fromkeys(counts, 1.0) if even else by_group(list(counts)),
        tests={slot.category: slot.tests for slot in slots},
        difficulty="auto" if any(slot.aim for slot in slots) else one_level,
        authors={
            teacher: tuple(dict.fromkeys(s.reviewer for s in slots if s.teacher == teacher and s.reviewer))
            for teacher in dict.fromkeys(slot.teacher for slot in slots)
        },
        dealt_at_once=len(slots),
    )


def planned_order(manifest: Manifest) -> tuple[int, ...]:
    """The manifest's `order`, with all its slots. A twin follows its original.

    Files are often sorted by topic or by difficulty, so imported tasks are shuffled. Those that a suite
    gains come after those that it had.
    """
    if not manifest.imported:
        return ()
    units: dict[int, list[int]] = {}
    for slot in manifest.slots:
        units.setdefault(slot.unit, []).append(slot.number)
    placed = [unit for unit in manifest.order if unit in units]
    others = sorted(units.keys() - set(placed))
    stream(manifest.seed, "order", len(placed)).shuffle(others)
    return tuple(number for unit in (*placed, *others) for number in units[unit])
