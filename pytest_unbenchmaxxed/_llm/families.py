"""Tells which models are relatives, from their names alone."""

import re

# The first word of a name that is a known line decides, so `deepseek-r1-distill-qwen` is DeepSeek's.
_LINES = {
    "claude": "claude|opus|sonnet|haiku",
    "gpt": "gpt|chatgpt|codex",
    "gemini": "gemini|gemma|codegemma",
    "qwen": "qwen|qwq|qvq|codeqwen",
    "llama": "llama|codellama",
    "mistral": "mistral|mixtral|codestral|devstral|magistral|ministral|pixtral",
    "deepseek": "deepseek",
    "kimi": "kimi",
    "glm": "glm|chatglm",
    "grok": "grok",
    "phi": "phi",
    "minimax": "minimax",
    "granite": "granite",
    "olmo": "olmo",
    "smollm": "smollm",
}
_FAMILY_OF_WORD = {word: family for family, words in _LINES.items() for word in words.split("|")}
_FAMILY_OF_MAKER = {
    "anthropic": "claude",
    "openai": "gpt",
    "google": "gemini",
    "qwen": "qwen",
    "meta-llama": "llama",
    "mistralai": "mistral",
    "deepseek": "deepseek",
    "deepseek-ai": "deepseek",
    "moonshotai": "kimi",
    "z-ai": "glm",
    "x-ai": "grok",
    "minimax": "minimax",
}


def model_family(name: str) -> str:
    """The maker's line of models. For an unknown line, the maker; else the name less any `:variant`."""
    name = name.strip().lower().removeprefix("~").partition("@preset/")[0] or name
    maker, _, model = name.rpartition("/")
    if maker in _FAMILY_OF_MAKER:
        return _FAMILY_OF_MAKER[maker]
    if re.match(r"o\d($|[-:])", model):
        return "gpt"
    known = (_FAMILY_OF_WORD[word] for word in re.findall("[a-z]+", model) if word in _FAMILY_OF_WORD)
    return next(known, maker if maker and "/" not in maker else name.partition(":")[0])
