"""Names for machines and instructions. They hint at nothing, so the spec has to be read."""

import random

_NAMES = (
    "brem clov dask drin fesk flim glan grel hesk jorn kelv krin lomb marv nisk olm "
    "plen quil rusk selk skov tarn trem ulm vesk vorn welk yarl zemb zorn"
)


def draw_names(rng: random.Random, count: int) -> list[str]:
    return rng.sample(_NAMES.split(), count)
