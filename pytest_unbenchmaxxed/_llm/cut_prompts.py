"""Notices a server that silently cuts a prompt to fit its context, as Ollama does."""

import re
import threading
from collections import defaultdict, deque
from collections.abc import Sequence

from pytest_unbenchmaxxed._llm.endpoints import Model
from pytest_unbenchmaxxed._llm.request import Request
from pytest_unbenchmaxxed._llm.wire import Bill
from pytest_unbenchmaxxed._records import Message

# No context is so small: a lower count is a placeholder, or the rest of a cached prompt.
_SMALLEST_CONTEXT = 64
# Gateways and stand-ins that count nothing report a fixed figure, and no context has such a size.
_ROUND_FIGURES = range(0, 501, 10)
# Tokenizers average three to five characters a token.
_MANY_CHARACTERS_A_TOKEN, _TOO_MANY_CHARACTERS_A_TOKEN = 5, 8
_TEMPLATE_TOKENS = 256
_REMEMBERED = 64


class CutPrompts:
    """Thread-safe. It goes by the tokens that the server counted, and errs towards a whole prompt."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._whole: dict[Model, deque[str]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._cutting: set[Model] = set()

    def was_cut(self, request: Request, bill: Bill, *, paid: bool) -> bool:
        """A `paid` API refuses a long prompt, so there only a count that fills a context is evidence."""
        messages, counted = request.ask.messages, bill.input_tokens or 0
        prompt = _text(messages)
        with self._lock:
            earlier = self._whole[request.model]
            is_a_count = counted not in _ROUND_FIGURES or request.model in self._cutting
            if is_a_count and counted >= _SMALLEST_CONTEXT and _too_few(counted, prompt, paid):
                # Some servers leave the cached start of a prompt out of the count, without saying so.
                rests = [(_rest(prompt, each), 0) for each in earlier]
                turns = [n for n, each in enumerate(messages) if each.get("role") == "assistant"]
                if turns and not _fills_a_context(counted):
                    # The earlier turns may be from before a resume, and the last one may be read again.
                    rests.append((_text(messages[turns[-1] :]), len(str(messages[turns[-1]].get("content")))))
                if not any(_could_be(counted, rest, more, paid) for rest, more in rests):
                    self._cutting.add(request.model)
                    return True
            earlier.append(prompt)
        return False


def _text(messages: Sequence[Message]) -> str:
    """Chat templates may leave out earlier reasoning and reword the tools, so neither is counted on."""
    texts = (str(each.get("content")) for each in messages if each.get("role") != "assistant")
    return " ".join(" ".join(texts).split())


def _rest(prompt: str, earlier: str) -> str:
    """What follows the start that the two have in common."""
    differences = (n for n, (ours, its) in enumerate(zip(prompt, earlier, strict=False)) if ours != its)
    return prompt[next(differences, len(earlier)) :]


def _too_few(counted: int, text: str, paid: bool) -> bool:
    if counted >= len(text) / _MANY_CHARACTERS_A_TOKEN:
        return False
    if _fills_a_context(counted):
        return counted < len(re.findall(r"[^\W_]+|[^\w\s]+", text))
    words = len(text.split())
    return not paid and counted < min(0.8 * words, len(text) / _TOO_MANY_CHARACTERS_A_TOKEN)


def _could_be(counted: int, text: str, more: int, paid: bool) -> bool:
    return counted <= len(text) + more + _TEMPLATE_TOKENS and not _too_few(counted, text, paid)


def _fills_a_context(counted: int) -> bool:
    """A cut prompt has the size of the context, or half of it, give or take a few special tokens."""
    return any(abs(counted - 2**power) <= 4 for power in range(7, 21))
