"""Files as text that JSON can hold, whatever their bytes."""

from pathlib import PurePosixPath

EXECUTABLES = ".ubx-executables"
"""In a mapping of files, this entry is no file: it lists the executable ones, one a line."""

# Lone surrogates cannot be saved as JSON, so a stray byte becomes one of the last private-use characters.
_BASE = 0x10FF00
_HIGH = range(0x80, 0x100)
_TO_TEXT = {0xDC00 + byte: chr(_BASE + byte) for byte in _HIGH} | {
    _BASE + byte: "".join(chr(_BASE + part) for part in chr(_BASE + byte).encode()) for byte in _HIGH
}
_TO_BYTES = {_BASE + byte: 0xDC00 + byte for byte in _HIGH}


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").translate(_TO_TEXT)


def to_bytes(text: str) -> bytes:
    return text.translate(_TO_BYTES).encode("utf-8", "surrogateescape")


def is_inside(name: str) -> bool:
    """Whether `name` is a relative path that stays within its folder."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name
