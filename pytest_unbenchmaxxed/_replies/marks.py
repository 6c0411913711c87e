"""Takes out what a model's chat format leaves in a reply: thinking, and control tokens."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, pairwise

from pytest_unbenchmaxxed._replies.fences import INVISIBLE, ODD_SPACES, Segment, clean_text, segments

# With the prefixes and suffixes of Seed, MiniMax, LongCat, K2 and Hunyuan.
_TAG = r"(?:[a-z]{1,10}[:_|])?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad)(?:[:_]\w{1,16})?"
_WORD = r"(?:think(?:ing)?|thought|reasoning)"
_OTHERS = r"(?:user|system|human|developer)"
_ROLE = rf"(?:{_OTHERS}|assistant|model|ai)"
_TO_MESSAGE = r"(?:[^\n]{0,60}?<\|message\|>)?"
_BAR = "[|\uff5c]"

# At each place in a reply, the first pattern that matches decides.
_MARKS = {
    "opens": [
        rf"<{_TAG}>",  # DeepSeek, Qwen, GLM, Kimi K2, Phi, Nemotron, EXAONE and most others
        r"\[THINK\]",  # Mistral
        "\u25c1think\u25b7",  # Kimi-VL
        r"<\|open\|>think<\|sep\|>",  # Kimi K3
        r"<\|channel>(?:thought)?|<unused94>",  # Gemma
        rf"<\|(?:\w+:)?(?:begin|start)_(?:of_)?{_WORD}(?::\w+)?\|>",  # Cohere, PLaMo, OpenThinker
        r"<\|inner_prefix\|>",  # Apertus
    ],
    # Thinking as a message of its own, which ends with that message.
    "opens_message": [
        rf"<\|channel\|>\s?analysis{_TO_MESSAGE}",  # gpt-oss
        r"\Aanalysis(?-i:(?=[A-Z]))",  # the same, from a server that drops special tokens
        r"to=self<\|message\|>",  # Muse
        r"<\|(?:content_thinking|think)\|>",  # Inkling, Solar
    ],
    "closes": [
        rf"</{_TAG}>",
        r"\[/THINK\]",
        "\u25c1/think\u25b7",
        r"<\|close\|>think<\|sep\|>",
        r"<channel\|>|<unused95>",
        rf"<\|(?:\w+:)?(?:end_(?:of_)?|/){_WORD}(?::\w+)?\|>",
        r"<\|inner_suffix\|>",
    ],
    "answers": [
        rf"<\|channel\|>\s?final{_TO_MESSAGE}|(?-i:assistantfinal)|to=user<\|message\|>",
        r"<\|open\|>response<\|sep\|>",
        r"<\|(?:start_response|start_text|begin_of_solution|content_text|content)\|>",
        r"\[BEGIN FINAL RESPONSE\]",  # Apriel
    ],
    "ends_message": [r"<\|(?:end|eom|end_message)\|>"],
    "ends_prompt": [r"(?-i:\[/INST\])"],
    "ends_all": [rf"<{_BAR}end[_\u2581]?of[_\u2581]?text{_BAR}>"],
    "turn": [
        rf"(?:<\|im_start\|>|<start_of_turn>|<\|turn>|\]~b\]|<seed:bos>){_ROLE}\b",
        rf"<\|(?:start_header_id|start_of_role)\|>{_ROLE}<\|(?:end_header_id|end_of_role)\|>",
        rf"<\|start\|>{_OTHERS}\b|<{_BAR}{_ROLE}{_BAR}>|\[\|{_ROLE}\|\]|(?-i:\[INST\])",
    ],
    "token": [
        r"<\|(?:start|begin)\|>assistant|<\|(?:open|close)\|>\w{1,20}[^<\n]{0,40}<\|sep\|>",
        rf"<\|channel\|>\s?commentary{_TO_MESSAGE}",
        # A capitalised word between bars is someone's answer, and GLM's box is markup.
        rf"<{_BAR}(?!(?-i:[A-Z][a-z]+)\||\w+_of_box)[a-z][\w:\u2581]{{1,50}}{_BAR}>|\[\|\w{{1,20}}\|\]",
        r"<(?:end_of_turn|turn\||eos|bos|pad|seed:eos|/longcat_s|special_\d+|extra_id_\d+)>|</s>|\A\s?<s>",
        r"</(?:end|start)_of_turn>|(?-i:<EOT>|<step>\s*+\Z)|\[end of text\]",
        r"\[e~\[|\[END FINAL RESPONSE\]|(?-i:(?<!\w)\[EO[ST]\])",
    ],
}
_MARK = re.compile("|".join(f"(?P<{kind}>{'|'.join(each)})" for kind, each in _MARKS.items()), re.I)
# Searching for these is many times quicker than trying every pattern at every place.
_MAY_BE_A_MARK = re.compile(r"<(?=[^<>\n]{1,60}>)|\[(?=[/|A-Ze])|\]~|\u25c1|to=|assistantf")
MOST_MARKS = 20_000
"""A reply is read up to this many control tokens and thinking marks. Only a model in a loop has more."""
LONGEST_ANSWER = 400_000
"""Characters. Of what a reply says outside its thinking, only so much of the end is read."""
# Ordinary words, so they mark thinking only as a pair that opens the reply.
_PHRASES = [
    (re.compile(rf"\s*+{opening}"), re.compile(closing))
    for opening, closing in [
        ("Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:"),  # Granite
        (r"Thinking\.\.\.\n", r"\n\.\.\.done thinking\."),  # Ollama's command line
        ('<details type="reasoning"', "</details>"),  # Open WebUI
    ]
]
_ENDED_BY = {"opens_message": ("ends_message",), "turn": ("turn", "ends_prompt")}
_ANOTHER_SPEAKER = re.compile(rf"{_OTHERS}|\[INST", re.I)

# A stray quote in thinking must not pair with one in the answer, so no literal reaches into new code.
_NEW_CODE = r"[\n>\]](?:```|def\s|function\s)"
_LITERAL = re.compile(
    rf"""(?=[rbf]{{0,2}}["'`/\u201c])(?:
    (\"\"\"|''')(?:(?!\1|{_NEW_CODE})[\s\S])*+\1
    |/\*(?:(?!/\*|\*/|{_NEW_CODE})[\s\S])*+\*/
    |(?:(?<=[=(])|(?<=[=,:n>]\ ))`(?:(?!{_NEW_CODE})[^`])++`(?=[;,.)\n])
    |(?<![\w`\\])[rbf]{{0,2}}(["'`])(?!``)(?:(?!\2)[^\\\n]|\\.){{0,400}}+\2(?![^\W\d])
    |\u201c[^\u201c\u201d\n]*+\u201d)""",
    re.X,
)
_COMMENT = re.compile(r"^\s*(?:#|//)|[;{}(),]\s*//|(?:^\s|[=(:])[^#]*\s#(?!\d)")
_BEFORE_A_MENTION = re.compile(r"(?:[^\W\d_],? |\()$")
_AFTER_A_MENTION = re.compile(r"[.,;:)?!]| (?!(?:def|import|from|class|function|const|let|var) )[a-z]")
_TEXT_TAG = re.compile(r"^(?P<opens><text>)[ \t]*$|^(?P<closes></text>)|</?text>", re.M)
_BLANK = f" \t\n{INVISIBLE}{ODD_SPACES}"
_REACH = 120

Span = tuple[int, int]


class Surroundings:
    """Tells a mark that does its job in a text from one that the text only speaks of."""

    def __init__(self, text: str) -> None:
        self._text = text

    def is_quoted(self, mark: re.Match[str]) -> bool:
        """In quotation marks or backticks, or in a string or block comment of code."""
        return _within(self._literals, mark.start())

    def is_mentioned(self, mark: re.Match[str]) -> bool:
        """In the middle of a sentence."""
        before = _BEFORE_A_MENTION.search(self._text, max(0, mark.start() - 3), mark.start())
        return bool(before and _AFTER_A_MENTION.match(self._text, mark.end()))

    def is_commented(self, mark: re.Match[str], in_block: bool) -> bool:
        before = self.before(mark)
        if in_block:
            return "#" in before or "//" in before
        # Thinking may well end in a heading or a comment, but then its mark is glued on.
        apart = before.endswith((" ", "#", "/")) or "<" in before
        return apart and ("#" in before or "//" in before) and bool(_COMMENT.search(before))

    def is_in_text(self, mark: re.Match[str]) -> bool:
        return _within(self._texts, mark.start())

    def before(self, mark: re.Match[str]) -> str:
        """What stands before it on its line."""
        return self._text[max(0, mark.start() - _REACH) : mark.start()].rpartition("\n")[2]

    @cached_property
    def _literals(self) -> list[Span]:
        return [each.span() for each in _LITERAL.finditer(self._text)]

    @cached_property
    def _texts(self) -> list[Span]:
        tags = _TEXT_TAG.finditer(self._text) if "</text>" in self._text else ()
        return [(a.end(), b.start()) for a, b in pairwise(tags) if a["opens"] and b["closes"]]


def _within(spans: list[Span], position: int) -> bool:
    index = bisect_right(spans, (position, 0))
    return index > 0 and position < spans[index - 1][1]


def opens_with_mark(text: str) -> bool:
    return bool(_MARK.match(text, len(text) - len(text.lstrip(_BLANK))))


def passages(reply: str) -> list[str]:
    """What a reply says aloud, without control tokens. Thinking in mid-reply starts a new passage."""
    text = clean_text(reply)
    said, room = [], LONGEST_ANSWER
    for spans in reversed(spoken(text)):
        if room > 0:
            said.append("\n".join(text[start:end] for start, end in spans)[-room:].rstrip("\0"))
            room -= len(said[-1])
    return said[::-1]


def without_thinking(reply: str) -> str:
    """The last passage. Thinking that never ends is no answer."""
    return "".join(passages(reply)[-1:])


def spoken(text: str) -> list[list[Span]]:
    """For each passage, its pieces between control tokens. None is blank."""
    found: list[list[Span]] = [[]]
    thinking: list[str] = []
    position = _past_phrases(text)
    marks = list(islice(_all_marks(text, position), MOST_MARKS + 1))
    text = text[: marks.pop().start()] if len(marks) > MOST_MARKS else text

    def keep(end: int) -> None:
        if not thinking and text[position:end].strip(_BLANK):
            found[-1].append((position, end))

    for mark, doubtful in _unquoted_marks(text, marks):
        kind, name = mark.lastgroup, re.sub(r"\W|_", "", mark[0]).lower()
        if doubtful and not (thinking and kind in ("closes", "answers")):
            continue
        keep(mark.start())
        position = mark.end()
        if kind in ("turn", "ends_all") and any(found[:1] + found[-1:]):
            # The server should have stopped here: the rest is a conversation that the model made up.
            return list(filter(None, found))
        if kind in ("opens", "opens_message") or (kind == "turn" and _ANOTHER_SPEAKER.search(mark[0])):
            name = name if kind == "opens" else str(kind)
            thinking += [name] if name not in thinking and len(thinking) < _REACH else []
            found += [[]] if found[-1] else []
        elif kind == "closes" and name in thinking:
            del thinking[thinking.index(name) :]
        elif kind in ("closes", "answers"):
            # Many chat formats open the thinking themselves, so the reply holds only its end.
            found = found if thinking else [[]]
            thinking.clear()
        elif thinking and kind in _ENDED_BY.get(thinking[0], ()):
            thinking.clear()
    keep(len(text))
    return list(filter(None, found))


def _past_phrases(text: str) -> int:
    ends = (closing.search(text) for opening, closing in _PHRASES if opening.match(text))
    return next((end.end() for end in ends if end), 0)


def _all_marks(text: str, position: int) -> Iterator[re.Match[str]]:
    for start in chain([0], (each.start() for each in _MAY_BE_A_MARK.finditer(text))):
        if start >= position and (mark := _MARK.match(text, start)):
            position = mark.end()
            yield mark


def _unquoted_marks(text: str, marks: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], bool]]:
    """Each with whether it stands in a sentence or comment, like a quoted one."""
    if not marks:
        return
    near = text[: marks[-1].end() + LONGEST_ANSWER]
    around = Surroundings(near)
    blocks = (each for each in segments(near) if each.closed)
    block: Segment | None = Segment("", 0, 0)
    example, line, counted = None, 0, 0
    for mark in marks:
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        while block and block.end <= line:
            block = next(blocks, None)
        inside = block if block and block.line < line else None
        kind = mark.lastgroup
        if around.is_quoted(mark) or (kind != "token" and around.is_in_text(mark)):
            continue
        if inside:
            # A draft's block may be left open, so the end of thinking counts there, unless it is an example.
            example = inside if inside.line and kind in ("opens", "opens_message") else example
            ends_thinking = kind in ("closes", "answers", "ends_message") and inside is not example
            if ends_thinking and not around.is_commented(mark, in_block=True):
                yield mark, around.is_mentioned(mark)
        elif not _is_part_of_a_line(text, mark, around.before(mark)):
            yield mark, around.is_mentioned(mark) or around.is_commented(mark, in_block=False)


def _is_part_of_a_line(text: str, mark: re.Match[str], before: str) -> bool:
    """Some marks are also HTML, an index in code, or the subject of a remark."""
    if mark[0] == "</s>":
        return "<s>" in before.lstrip()[1:]
    if mark.lastgroup != "opens" or not before.strip(_BLANK) or before.endswith((">", "]")):
        return False
    after = text[mark.end() : mark.end() + 1]
    is_index = mark[0][0] == "[" and before[-1].isalnum()
    return (
        is_index or after in tuple(".,;:)/(") or (after.isspace() and bool(_BEFORE_A_MENTION.search(before)))
    )
