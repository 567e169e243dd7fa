"""Detecting e-mail and IP addresses, keys and passwords.

Every repeat is bounded or possessive, so that the time stays in line with the text's length.
"""

import ipaddress
import re
from collections.abc import Iterator

from ctxreplay.privacy.numbers import personal_numbers
from ctxreplay.privacy.placeholders import Detection

# Not \w: Chinese and Japanese put no space between a word and the address after it.
_LETTER = r"A-Za-z\u00c0-\u024f\u0370-\u052f"
_DOMAIN = re.compile(
    rf"(?:@|%40)(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}(?P<top>[{_LETTER}]{{2,24}}+)(?![0-9])"
)
_MAILBOX_BACKWARDS = re.compile(rf"(?:[{_LETTER}0-9_.+%'-]{{0,63}}[{_LETTER}0-9_])")
_NO_TOP_LEVEL = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service"})

_IPV4 = re.compile(r"\d(?<![A-Za-z0-9_.]\d)\d{0,2}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d)", re.ASCII)
_IPV6 = re.compile(r"[23fF](?<![\w.].)[0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}(?!\w)", re.ASCII)
_VERSION = re.compile(
    r"(?:(?:version|\bver|\bv|release|build|firmware|section|clause|\boid)s?\W{0,5}(?:is |to )?"
    r"|[=~<>]=|[a-z]-|(?:chrome|safari|edg|opr|firefox)/)$",
    re.IGNORECASE,
)

_DIGIT = re.compile(r"\d")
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


def contacts(text: str) -> Iterator[Detection]:
    if "@" in text or "%40" in text:
        yield from _emails(text)
    if _DIGIT.search(text) is None and "::" not in text:
        return
    yield from _ips(text)
    yield from personal_numbers(text)


def _emails(text: str) -> Iterator[Detection]:
    for match in _DOMAIN.finditer(text):
        at = match.start()
        mailbox = _MAILBOX_BACKWARDS.match(text[max(0, at - 64) : at][::-1])
        if not mailbox or mailbox[0] == "tig" or match["top"].lower() in _NO_TOP_LEVEL:
            continue
        start = at - mailbox.end()
        if not re.search(r"://[^\s/@]*:$", _before(text, start)):  # that is a password and a host
            yield Detection(start, match.end(), "EMAIL")


def _ips(text: str) -> Iterator[Detection]:
    for match in (*_IPV4.finditer(text), *(_IPV6.finditer(text) if text.count(":") > 1 else ())):
        written = match[0] if match[0].endswith("::") else match[0].rstrip(":")
        try:
            address = ipaddress.ip_address(written)
        except ValueError:
            continue
        is_nobodys = address.is_loopback or written.startswith(("0.", "255."))
        is_slice = re.fullmatch(r"\d+::-?\d*", written)
        if not (is_nobodys or is_slice or _VERSION.search(_before(text, match.start()))):
            yield Detection(match.start(), match.start() + len(written), "IP")


def _before(text: str, at: int) -> str:
    return text[max(0, at - 40) : at]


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
