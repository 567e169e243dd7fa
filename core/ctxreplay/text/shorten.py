"""Cutting a text to a number of tokens."""

from collections.abc import Callable


def head_and_tail(text: str, max_tokens: int, count: Callable[[str], int]) -> str:
    """Keeps both ends and says what is missing. At worst, only that remark is left."""
    size, kept = count(text), len(text)
    cut = text
    while size > max_tokens and kept:
        kept = min(kept - 1, int(kept * max(0, max_tokens) / size * 0.97))
        head, tail = text[: kept - kept // 3], text[len(text) - kept // 3 :]
        cut = f"{head}\n{remark(len(text) - kept)}\n{tail}".strip("\n")
        size = count(cut)
    return cut


def remark(missing_chars: int) -> str:
    return f"[{missing_chars:,} characters left out]"


def first_words(text: str, max_tokens: int, count: Callable[[str], int]) -> str:
    """As much of its start as fits, cut between words where there are any."""
    while text and (size := count(text)) > max_tokens:
        start = text[: min(len(text) - 1, len(text) * max(0, max_tokens) // size)]
        text = start[: max(start.rfind(" "), start.rfind("\n"), 0) or None].rstrip()
    return text
