"""Finding keys, tokens and passwords."""

import re
from collections.abc import Iterator

from ctxreplay.privacy.placeholders import Detection

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
        (?: (?:[^-]++|-(?!----))*+ -----END[A-Z0-9 ]{0,50}-----
          | (?:\s*+[A-Za-z0-9+/=]{16,}+)++ )   # one that was cut short
    """,
    re.VERBOSE,
)
_ISSUED = re.compile(
    r"""(?=[AGSdeghnprswxy])(?<![\w-])(?:
        (?:sk|xai|pplx|pypi|glpat|xox[a-z]|xapp)-(?=[a-z_-]{0,60}[A-Z0-9])[\w-]{16,}+
      | (?:[spr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss|ca)|dop_v1)_\w{16,}+
      | (?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}+
      | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{30,}+ | (?:ya29\.|GOCSPX-)[\w-]{20,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+
      | hooks\.slack\.com/services/[\w/]{20,}+
    )""",
    re.VERBOSE | re.ASCII,
)
_IN_ADDRESS = re.compile(r"""://[^\s:/@"'\\]{0,100}+:([^\s/@"'\\${<]{1,200}+)@""")
_SCHEME = re.compile(r"(?:[Bb]earer|(?<=: )Basic|(?<=\")Basic) +([\w.~+/-]{12,}+=*+)", re.ASCII)
_NAMED = re.compile(
    r"""(?=[pstal])(?: (?P<password>pass(?:word|wd|phrase|code)|pwd)
          | secret | token | (?:api|access|secret|private|account|license|auth)[ _-]?key )
        \\?["']? (?: [ ]{0,3}[:=]>?[ ]{0,3} | [ ]is:?[ ] )
        (?: \\?(?P<quote>["'])(?P<quoted>[^"'\n\\]{4,500}+)(?=\\?(?P=quote))
          | (?P<bare>[^\s"'`\\,;&()\[\]{}<>]{4,500}+)(?![(\[]) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAMES = ("pass", "pwd", "secret", "token", "key")
_NO_SECRET = re.compile(r"[$%{<\[/=]|\W+$|your[a-z _-]*$|x+$|(?:string|password|required)$", re.I)
_CODE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")


def credentials(text: str) -> Iterator[Detection]:
    lowered = text.lower()  # looking for a word is many times faster than any of the patterns
    for pattern in (_PRIVATE_KEY, _ISSUED):
        yield from (Detection(*match.span(), "KEY") for match in pattern.finditer(text))
    for match in _IN_ADDRESS.finditer(text):
        yield Detection(*match.span(1), "KEY", by_context=True)
    for match in _SCHEME.finditer(text) if "bearer" in lowered or "Basic" in text else ():
        value = match[1].rstrip(".")
        if _is_random(value) or (match[0].startswith("Basic") and not value[1:].islower()):
            yield Detection(match.start(1), match.start(1) + len(value), "KEY", by_context=True)
    if any(map(lowered.__contains__, _NAMES)):
        yield from filter(None, map(_named, _NAMED.finditer(text)))


def _named(match: re.Match[str]) -> Detection | None:
    """Source code is full of `token = next_token`, so a bare word is taken for a name."""
    value = match["quoted"] or match["bare"].rstrip(".?:")
    if _NO_SECRET.match(value) or (match["bare"] and _CODE.fullmatch(value)):
        return None
    is_password = match["password"] and (match["quoted"] or re.search(r"[\d@#$%^*+]", value))
    start = match.start("quoted" if match["quoted"] else "bare")
    if is_password or _is_random(value):
        return Detection(start, start + len(value), "KEY", by_context=True)
    return None


def _is_random(value: str) -> bool:
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return has_both and len(value) >= 8 and " " not in value
