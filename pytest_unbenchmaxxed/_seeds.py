"""Independent random streams from one seed."""

import hashlib
import json
import random


def derive(*parts: object) -> str:
    """128 bits as hex. Hashing, unlike adding, leaves neighbouring seeds and slots unrelated."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def stream(*parts: object) -> random.Random:
    return random.Random(derive(*parts))
