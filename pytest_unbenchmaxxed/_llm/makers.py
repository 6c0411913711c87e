"""Tells who made a model, from its name alone. Reports and the store call the maker `family`."""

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
_MAKER_OF_WORD = {word: maker for maker, words in _LINES.items() for word in words.split("|")}
_MAKER_OF_ACCOUNT = {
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


def maker_of(name: str) -> str:
    """The maker, named for its line of models; if unknown, the account, or the name less any `:variant`."""
    name = name.strip().lower().removeprefix("~").partition("@preset/")[0] or name
    account, _, model = name.rpartition("/")
    if account in _MAKER_OF_ACCOUNT:
        return _MAKER_OF_ACCOUNT[account]
    if re.match(r"o\d($|[-:])", model):
        return "gpt"
    known = (_MAKER_OF_WORD[word] for word in re.findall("[a-z]+", model) if word in _MAKER_OF_WORD)
    return next(known, account if account and "/" not in account else name.partition(":")[0])
