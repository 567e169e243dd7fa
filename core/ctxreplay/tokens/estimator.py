"""Estimating token counts without a vocabulary.

Text is cut into pieces much as o200k_base cuts it before looking them up. Each piece costs one
token and the weights of its features, which `benchmarks/fit_estimator.py` fits.
"""

import re
import tomllib
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files

from ctxreplay.text.hash_cache import cached_by_hash

WEIGHTS_FILE = files("ctxreplay.tokens") / "estimator.toml"

_LOWER = "a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u036f\u1e00-\u1eff"
_OTHER_LETTERS = "\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7ff"
_WORD = f"{_LOWER}A-Z{_OTHER_LETTERS}"
# Every repeat is bounded, so that the time is linear.
PIECE = re.compile(
    rf"[^\r\n0-9{_WORD}]?"
    rf"(?:[A-Z]{{0,32}}[{_LOWER}]{{1,32}}(?:'(?:[stmd]|re|ve|ll))?|[A-Z]{{1,32}}"
    rf"|[{_OTHER_LETTERS}]{{1,64}})"
    r"|[0-9]{1,3}"
    rf"| ?[^\s0-9{_WORD}]{{1,64}}[\r\n/]{{0,8}}"
    r"|\s{0,64}[\r\n]|\s{1,128}(?!\S)|\s"
)
_RULE = re.compile(r"([-=_*#.~/\u2500-\u259f])\1+")
_CONSONANTS = re.compile(r"(?=[b-df-hj-np-tv-xz]{3})")
_SCHEMA_PIECES = {"description", "parameters", "properties", "required", '":"', '":{"', '","'}
"""Single tokens that their length would overprice, and that every tool definition repeats."""
_PERSIAN = "\u067e\u0686\u0698\u06a9\u06af\u06cc"
_SCRIPTS = {
    "ARABIC", "ARMENIAN", "BENGALI", "DEVANAGARI", "GEORGIAN", "GREEK", "GUJARATI", "HANGUL",
    "HEBREW", "HIRAGANA", "KANNADA", "KATAKANA", "KHMER", "MALAYALAM", "MYANMAR", "SINHALA",
    "TAMIL", "TELUGU", "THAI", "GURMUKHI", "ORIYA",
}  # fmt: skip


def estimate(text: str) -> int:
    return round(sum(map(_cost, PIECE.findall(text))))


@cached_by_hash
def _cost(piece: str) -> float:
    weights = _weights()
    return 1 + sum(weights.get(name, 0) * times for name, times in features(piece).items())


@cache
def _weights() -> dict[str, float]:
    return tomllib.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))


def features(piece: str) -> Counter[str]:
    """What makes a piece likely to be more than one token, and how much it has of each."""
    if piece in _SCHEMA_PIECES:
        return Counter()
    unruled = _RULE.sub(r"\1", piece)
    found = Counter(_character(char) for char in unruled if not char.isascii())
    if found:
        # Most vocabulary entries hold several letters, so the first two cost little.
        name, times = found.most_common(1)[0]
        found[f"{name} after two"] = max(0, times - 2)
    if piece.isspace():
        found["line breaks and tabs"] = max(0, len(piece) - piece.count(" ") - 2)
    elif letters := "".join(char for char in piece if char.isascii() and char.isalpha()):
        found.update(_word(piece, letters))
    elif not piece.isdigit():
        marks = "".join(char for char in unruled.strip() if char.isascii())
        kind = "code" if marks.strip('{}[]":,') else "json"
        found["marks beside other scripts"] = len(marks) if found else 0
        found |= Counter({f"{kind} marks past {n}": len(marks) - n for n in (1, 2, 4)})
        found["rule" if piece.isascii() else "drawn rule"] = len(piece) - len(unruled)
    return found


def _word(piece: str, letters: str) -> dict[str, int]:
    lead = "spaced" if piece[0] == " " else "bare" if piece[0].isalpha() else "marked"
    case = "lower" if letters.islower() else "title" if letters[1:].islower() else "upper"
    kind = f"{lead} {case}" if piece[1:].isascii() else "accented"
    lower = letters.lower()
    return {
        kind: 1,
        f"{kind} past 3": max(0, len(letters) - 3),
        f"{kind} past 8": max(0, len(letters) - 8),
        "capitals then small letters": case == "upper" and not letters.isupper(),
        "letters past 14": max(0, len(letters) - 14),
        "lead that seldom joins": lead == "marked" and piece[0] not in "._(\t\\",
        f"{case} consonant runs": len(_CONSONANTS.findall(lower)),
        # These tell English, which the vocabulary knows best, from other languages.
        "rare letters": sum(map(lower.count, "jkqz")),
        "open ending": len(lower) > 3 and lower[-1] in "aiou",
    }


@lru_cache(maxsize=1 << 14)
def _character(char: str) -> str:
    script = re.split(r"[ -]", unicodedata.name(char, ""))[0]
    if script == "CJK":
        return "simplified han" if char.encode("gb2312", "ignore") else "other han"
    if script == "CYRILLIC":
        return "russian" if "\u0410" <= char <= "\u0451" else "other cyrillic"
    if script == "ARABIC" and char > "\u064a" and char not in _PERSIAN:
        return "arabic vowel" if unicodedata.combining(char) else "other arabic"
    if script == "LATIN":
        return "western latin" if char <= "\xff" else "latin" if char < "\u01a0" else "vietnamese"
    if script in _SCRIPTS:
        return script.lower()
    what = {"L": "letter", "M": "letter", "P": "mark"}.get(unicodedata.category(char)[0], "symbol")
    return f"{len(char.encode(errors='replace'))}-byte {what}"
