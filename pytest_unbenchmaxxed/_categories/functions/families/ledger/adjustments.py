"""Rules that change a ledger entry according to the entries before it, for the hard tasks."""

import random
from typing import NamedTuple


class Adjustment(NamedTuple):
    """Its code keeps one `$flag`, at first false, and may `$cancel` the entry. `marker` is its own entry."""

    sentence: str
    code: str
    marker: str = ""


def adjustments(rng: random.Random) -> list[Adjustment]:
    fee, bonus, level = rng.randint(2, 9), rng.randint(2, 9), rng.randint(6, 10)
    return [
        Adjustment(
            f"A withdrawal that comes directly after another withdrawal has its x increased by {fee}.",
            f"""
            if $flag and kind == "withdraw":
                x += {fee}
            $flag = kind == "withdraw"
            """,
        ),
        Adjustment(
            f"The 2nd, 4th, 6th, ... deposit has its x increased by {bonus}.",
            f"""
            if kind == "deposit":
                if $flag:
                    x += {bonus}
                $flag = not $flag
            """,
        ),
        Adjustment(
            "The account starts unlocked. Each `lock` entry locks it if it is unlocked, and unlocks it "
            "otherwise. A withdrawal while it is locked is cancelled.",
            """
            if kind == "lock":
                $flag = not $flag
            if $flag and kind == "withdraw":
                $cancel
            """,
            "lock",
        ),
        Adjustment(
            "A `voucher` entry gives the account a voucher, unless it holds one; it starts without. "
            "A deposit "
            "made while it holds one has its x doubled, and uses the voucher up.",
            """
            if kind == "voucher":
                $flag = True
            if $flag and kind == "deposit":
                x, $flag = 2 * x, False
            """,
            "voucher",
        ),
        Adjustment(
            "The entry directly after a `void` entry is cancelled, whatever its kind. A `void` entry that "
            "is cancelled in this way cancels nothing.",
            """
            if $flag:
                $flag = False
                $cancel
            $flag = kind == "void"
            """,
            "void",
        ),
        Adjustment(
            "If the latest deposit so far had an odd x when it reached this rule, a withdrawal has its x "
            "halved, rounding up. Withdrawals before the first deposit are not halved.",
            """
            if kind == "deposit":
                $flag = x % 2 == 1
            if $flag and kind == "withdraw":
                x = (x + 1) // 2
            """,
        ),
        Adjustment(
            "The account starts in normal mode, and each `mirror` entry switches between normal and mirrored "
            "mode. In mirrored mode, a deposit becomes a withdrawal of the same x and a withdrawal becomes "
            "a deposit.",
            """
            if kind == "mirror":
                $flag = not $flag
            if $flag:
                kind = {"deposit": "withdraw", "withdraw": "deposit"}.get(kind, kind)
            """,
            "mirror",
        ),
        Adjustment(
            f"The account starts unwatched. A withdrawal with x above {level} makes it watched, if it is not "
            "already. A deposit while it is watched is cancelled, and makes it unwatched.",
            f"""
            if kind == "withdraw" and x > {level}:
                $flag = True
            if $flag and kind == "deposit":
                $flag = False
                $cancel
            """,
        ),
    ]
