"""Undoes the HTML, LaTeX and Markdown in which models dress an answer."""

import html
import re
import unicodedata

from pytest_unbenchmaxxed._replies.fences import AS_TYPED

_WRAPPERS = r"(?:final[_ -]?)?(?:answers?|response|solution|output|result)|final|code|pre|python|javascript"
WRAPPER = re.compile(
    rf"<(?P<closes>/)?(?:{_WRAPPERS})(?: [\w-]+=[^<>\n]{{1,80}})?>|<\|(?:begin|(?P<ends>end))_of_box\|>"
    r"|(?<![\w\])])\[(?-i:PYTHON|JAVASCRIPT|JS|CODE|ANSWER|SOLUTION)\]"
    r"|(?P<stops>\[/(?:python|javascript|js|code|answer|solution)\]|\\end\{code\})|\\begin\{code\}",
    re.I,
)
"""A tag that is put around a whole answer. One that closes has a `lastgroup`."""

_ATTRIBUTES = r"(?: [\w-]+=[^<>\n]{1,200})?"
_ENTITY = re.compile(r"&(?:[a-z]{2,8}|#\d{1,6}|#x[\da-f]{1,5});", re.I)
# Each is replaced in turn. Tags are in lower case only: `<B>` is someone's answer.
_DRESS = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in [
        (r"(?<!~)~~[^~\n]{1,200}~~(?!~)|<(s|del)>[^<\n]{1,200}</\1>", ""),
        (r"(?:<br ?/?>|</(?:li|tr|div|h\d)>|\\newline\b|\\\\(?:\[\d\w{1,4}\])?)[ \t]*+\n?", "\n"),
        (r"</p>", "\n\n"),
        (rf"<t[dh]{_ATTRIBUTES}>", "|"),
        (
            r"</?(?:[biup]|em|strong|span|mark|div|h\d|[ou]l|li|table|t[rdh]|thead|tbody|blockquote|center)"
            rf"{_ATTRIBUTES}>|<!\[CDATA\[|\]\]>|\[[biu]\](?=\w)|\[/[biu]\]",
            "\0",
        ),
        (r"\\(?:begin|end)\{\w{1,12}\*?\}(?:\{[lcr| ]{1,20}\})?|\\(?:text)?color\{\w{1,20}\}", "\0"),
        (
            r"\\(?:boxed|[fm]box|(?:text|math)(?:bf|it|rm|sf|tt|normal)?|bm|bf|rm|boldsymbol|operatorname"
            r"|emph|underline|displaystyle|left|right|[lL]arge|hline|item)(?![a-zA-Z])",
            "\0",
        ),
        (r"\\q?quad\b", " "),
        (r"^(?:[ \t]*+>)++ ?", ""),
    ]
]
_THOUSANDS = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\[, ;]|[_'\u2019\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
# Raised digits and fractions stay, or 2 cubed would read as 23.
_UNUSUAL = re.compile("[^\0-\x7f\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u2089\u2150-\u215f]+")
_FENCE = re.compile(r"(?<![`~])(?:`{3,}+|~{3,}+)(?:(?:text|txt|plaintext|markdown|md|json|latex)\b)?")
_SPACING = re.compile(r"\\[ ,;:!]|&|(?<=[\w}])~(?=[\w\\])")
_ORNAMENT = re.compile(
    r"(?:<\|\w{1,40}_\w{1,40}\|>|\\[()\[\]]|\\(?![a-zA-Z])|(?<=- )\[x\]|==(?=\w)|(?<=\w)=="
    # Quotes and brackets of many scripts, then ticks and pointers. A cross would mean something.
    r"|[\0*_`$\"'{}\[\]\u00ab\u00bb\u2018-\u201e\u2039\u203a\u27e8\u27e9\u3008-\u3011"
    r"\u2611\u2705\u2713\u2714\ufe0f\U0001f449\U0001f3af])++"
)
_ANGLED = re.compile(r"<{1,2}([^<>\n]{1,200})>{1,2}")
_SIGNS = str.maketrans("\u2010\u2011\u2212\u3001\u3002", "---,.")


def without_tags(text: str) -> str:
    """Without HTML, LaTeX commands and quote marks, whose names would count as words. Punctuation stays."""
    return _undressed(text).replace("\0", "")


def plain(text: str) -> str:
    """Words, numbers and the signs between them, line by line, with single spaces."""
    text = _THOUSANDS.sub(",", _undressed(text)).translate(AS_TYPED)
    text = _UNUSUAL.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).translate(_SIGNS)
    text = _ORNAMENT.sub(_gap, _SPACING.sub(" ", _FENCE.sub("\0", text)))
    return "\n".join(" ".join(line.split()) for line in _ANGLED.sub(r" \1 ", text).split("\n"))


def _undressed(text: str) -> str:
    """A null character stands where a tag was."""
    text = WRAPPER.sub("\0", _ENTITY.sub(lambda found: html.unescape(found[0]), text))
    for pattern, replacement in _DRESS:
        text = pattern.sub(replacement, text)
    return text


def _gap(ornament: re.Match[str]) -> str:
    """Two boxed digits, or `3*4`, are not one number."""
    text, (start, end) = ornament.string, ornament.span()
    return " " if text[start - 1 : start].isdigit() and text[end : end + 1].isdigit() else ""
