"""Detecting phone, card and bank numbers.

`phonenumbers` and `python-stdnum` say what is valid, so no language is needed to find one. The
words before a number add to that, and spare nothing but bare digits.
"""

import re
from collections.abc import Iterator, Sequence

from stdnum import iban, luhn
from stdnum.ar import cbu
from stdnum.cz import bankaccount as czech_account
from stdnum.es import ccc
from stdnum.no import kontonr
from stdnum.nz import bankaccount as new_zealand_account
from stdnum.us import rtn

from ctxreplay.privacy.placeholders import Detection, digits_of
from ctxreplay.text.phone_numbers import is_dialled

_MARK = r"./()\u2010-\u2015\u2212\u30fc\uff08\uff09\uff0d\u00b7-"
_SPACE = r" \r\n\u00a0\u2000-\u200f\u202a-\u202f\u2060\u3000"
_GAP = rf"(?:(?!\n )[{_SPACE}+{_MARK}]){{1,4}}+(?=\d)"
_RUN = re.compile(rf"[\d(+\uff08\uff0b](?:\d|{_GAP}){{5,}}+")
"""Digits with what people write between them. It may hold several numbers."""
_UNPAIRED = r"(?!(?<=\d{7})/\d{7})"
_PIECE = re.compile(rf"[(+\uff08\uff0b]*(?:(?<=\+) )?\d(?:{_UNPAIRED}[{_MARK}]{{0,2}}\d)*+\)?")
_PLUS = re.compile(r"\(?[+\uff0b]")
_MOST_PIECES = 9
"""A run of more is a table of figures."""
_STANDS_OUT = re.compile(r"[(+]|0\d|\d{4} \d{4}|\d{3}-|\d{7}")
_MOST_DIGITS = 26
_IN_FOURS = re.compile(r"(?<!\d)\d{4}([_,;*|] ?|\t|  +)\d{4}\1\d{4}\1\d{4}(?!\d)")
_IBAN = re.compile(rf"[A-Za-z]{{2}}[ -]?\d\d(?:[{_SPACE}.-]{{0,2}}[A-Za-z0-9]){{11,30}}")
_IBAN_START = re.compile(rf"\d\d(?=(?:[{_SPACE}.-]{{0,2}}[A-Za-z0-9]){{11}})(?<!\d\d\d)")

_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d"
_DATE = (
    rf"{_YEAR}(?P<a>[ ./-]){_DAY}(?P=a){_DAY}|{_DAY}(?P<b>[ ./-]){_DAY}(?P=b){_YEAR}"
    rf"|{_DAY}\.{_DAY}\.?[\u2013-]{_DAY}\.{_DAY}\.{_YEAR}"
    rf"|{_YEAR} ?[/\u2013-] ?{_YEAR}|[0-2]?\d\.[0-5]\d ?[\u2013-] ?[0-2]?\d\.[0-5]\d"
)
_IS_DATE = re.compile(_DATE)
_MEASURE = re.compile(
    r"\+?(?:0|[1-9]\d*)\.\d+"  # a decimal
    r"|0\.[\d.]+|[1-9]\d?(?:\.\d+)*\.\d(?:\.\d+)*|(?:\d{1,3}\.){3}\d"  # a version
    r"|(?:\d{1,3}\.){3}\d{1,3}/\d\d?"  # a network
    r"|(?:127|255)(?:\.\d{1,3}){3}|97[89](?:-?\d){10}"  # no one's address, or an ISBN
    rf"|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d(?:[ -]?[0-2]\d[0-5]\d[0-5]\d)?"  # a time
    r"|1[5-8]\d{8}(?:\d{3}){0,3}"  # or one counted from 1970
)
_HASH = re.compile(r"(?=.*[a-f])[0-9a-f-]{20,}", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z0-9-]*")
_GLUED_BEFORE = re.compile(r"(?:[A-Za-z]{1,2}[_-]?|_|\d:)$")
_GLUED_AFTER = re.compile(r"(?!(?:x|ext)\.? ?\d)[A-Za-z_]|:\d")
_DECIMAL = re.compile(r"(?<!\d)\d\d?\.(?:\d{1,3}|\d{5,})(?![\d.])")
_THOUSANDS = re.compile(r"\d{1,3}(?:[. \u00a0\u202f]\d{3})+")
_SAYS_LINES = re.compile(r"(?:\blines? |\.[a-z]{1,4}:)$", re.IGNORECASE)
_CURRENCY = "$€£¥₹₽₩元円%"

_NEAR = r"\D{0,40}$"
_SAYS = {
    "PHONE": re.compile(
        r"(?:(?<!i)phone|t[eé]l[eé][fp]|(?<![a-z])(?:t[eé]l|tlf|ph|mob|cell?|fax|sms|call(?![_-])|ring)(?![a-z])"
        r"|mobil|m[oó]vil|celular|handy|whatsapp|msisdn|rufnummer|my number|(?:reach|text) me"
        rf"|тел|电话|電話|手机|携帯|전화){_NEAR}",
        re.IGNORECASE,
    ),
    "CARD": re.compile(
        r"(?:card|visa|amex|(?<![a-z])(?:cc|pan)(?![a-z])|karte|carte|cart[aã]|tarjeta|карт|卡"
        rf"|カード){_NEAR}",
        re.IGNORECASE,
    ),
    "BANK": re.compile(
        r"(?:ban[ckq]|iban|routing|sort.?code|(?<![a-z])(?:acct|aba|bsb|blz|rib|clabe|[as]/c)(?![a-z])"
        r"|account.?(?:n[ou]|#|:|is |(?= ?$))|[ck]ont[oa](?![a-z])|konto|compte|cuenta|rekening"
        rf"|сч[её]т|\u0440/\u0441|口座|账[号户]|계좌){_NEAR}",
        re.IGNORECASE,
    ),
}
_LENGTHS = {"PHONE": range(7, 16), "CARD": range(13, 20), "BANK": range(6, _MOST_DIGITS + 1)}
"""Of what is masked after such words, valid or not: a mistyped number is nearly as telling."""
_SAYS_OTHER = re.compile(
    r"(?:(?<![a-z])(?:order|invoice|ticket|tracking|ref|reference|serial|sku|isbn|booking"
    r"|version|timestamp|seed|bytes|tokens|offset"
    r"|(?:part|case|item|product|size|count|amount|total|price)(?!s? \d|s? $)"
    r"|(?<!user.)(?<!chat.)(?<!wa.)(?<!customer.)(?<!caller.)(?<!sender.)id"
    r"|bestell(?:ung)?|auftrags?|rechnungs?|commande|facture|pedido|factura|ordine|заказа?)s?"
    r"|注文|订单)"
    r"(?:[\W_]{0,2}(?:numbers?|nummer|no|nr|n°|id|番号|号)(?: is| ist| lautet|は|是)?)?\W{0,5}$",
    re.IGNORECASE,
)


def personal_numbers(text: str) -> Iterator[Detection]:
    """Where two overlap, the longer is the right one."""
    yield from _ibans(text)
    for match in _IN_FOURS.finditer(text):
        if _is_card(digits_of(match[0])):
            yield Detection(*match.span(), "CARD")
    for run in _RUN.finditer(text):
        pieces = [piece.span() for piece in _PIECE.finditer(text, *run.span())]
        at = 0
        while at < len(pieces):
            found = _starting_at(text, pieces, at)
            at += sum(stop <= found.stop for _, stop in pieces[at : at + 20]) if found else 1
            if found:
                yield found


def _ibans(text: str) -> Iterator[Detection]:
    for check in _IBAN_START.finditer(text):
        at = max(0, check.start() - 2 - (text[check.start() - 1 : check.start()] in (" ", "-")))
        if not (match := _IBAN.match(text, at)):
            continue
        signs = [n for n, sign in enumerate(match[0], at) if sign.isalnum()]
        ends = (n for n in range(15, len(signs) + 1) if not text[signs[n - 1] + 1 :][:1].isdigit())
        for length in ends:
            if iban.is_valid("".join(text[n] for n in signs[:length]), check_country=False):
                yield Detection(at, signs[length - 1] + 1, "BANK")
                break


def _starting_at(text: str, pieces: Sequence[tuple[int, int]], at: int) -> Detection | None:
    """The longest number that begins with this piece of a run."""
    start, stops, count = pieces[at][0], [], 0
    if at and len(pieces) > _MOST_PIECES and not _STANDS_OUT.match(text, start):
        return None
    for begin, stop in pieces[at : at + 20]:
        piece = text[begin:stop]
        count += sum(map(str.isdecimal, piece))
        if (
            count > _MOST_DIGITS
            or _IS_DATE.fullmatch(piece)
            or (begin > start and _PLUS.match(piece))
        ):
            break
        stops += [stop] if count >= 6 else []
    before = text[max(0, start - 60) : start]
    said = [kind for kind, says in _SAYS.items() if stops and says.search(before)]
    named = None
    for stop in reversed(stops):
        is_part = (start, stop) != (pieces[0][0], pieces[-1][1])
        is_pieced = (is_part and stop != pieces[at][1]) or "\n" in text[start:stop]
        if is_pieced and len(digits_of(text[start:stop])) < 9:
            continue
        is_in_table = is_part and len(pieces) > _MOST_PIECES
        if kind := _valid_kind(text, start, stop, is_in_table, bool(said)):
            if named and named.kind != "PHONE" and kind == "PHONE":
                return named
            is_account = kind == "PHONE" and said == ["BANK"] and not _PLUS.match(text, start)
            return _trimmed(text, start, stop, "BANK" if is_account else kind, bool(said))
        named = named or _named(text, start, stop, said)
    return named


def _named(text: str, start: int, stop: int, said: Sequence[str]) -> Detection | None:
    value = text[start:stop]
    kind = next((kind for kind in said if len(digits_of(value)) in _LENGTHS[kind]), "")
    is_amount = kind == "BANK" and re.fullmatch(r"\d+\.\d\d", value)
    if not kind or is_amount or _in_hash(text, start, stop):
        return None
    return None if _IS_DATE.fullmatch(value) else _trimmed(text, start, stop, kind, True)


def _valid_kind(text: str, start: int, stop: int, is_in_table: bool, is_named: bool) -> str:
    """Among many figures some would be valid by chance, so there it must look the part too."""
    value, before = text[start:stop], text[max(0, start - 40) : start]
    digits, groups = digits_of(value), re.findall(r"\d+", value)
    is_bare, has_plus = len(groups) == 1, bool(_PLUS.match(value))
    inside = value.strip("()")
    if _MEASURE.fullmatch(inside) or _IS_DATE.fullmatch(inside) or _in_hash(text, start, stop):
        return ""
    in_fours = len(groups[0]) == 4 and len(groups) <= 5
    is_card_like = is_bare or in_fours or (len(digits) in (15, 16) and not is_in_table)
    if is_card_like and not has_plus and _is_card(digits):
        return "CARD"
    is_long = is_bare and (has_plus or (len(digits) > 10 and _is_among_words(text, start, stop)))
    if _GLUED_AFTER.match(text, stop) and not is_long:
        return ""
    if has_plus:
        return "PHONE" if 8 <= len(digits) <= 15 else ""
    if is_in_table and not (digits[0] == "0" or value[0] == "(" or len(value.split()) == 1):
        return ""
    if len(digits) > 15:
        accounts = (ccc, cbu, new_zealand_account)
        is_valid = any(one.is_valid(digits) for one in accounts) or czech_account.is_valid(value)
        return "BANK" if is_valid and digits.strip("0") else ""
    if _GLUED_BEFORE.search(before[-3:]) and not is_long:
        return ""
    if re.fullmatch(r"0[1-9]\d{8,11}|00[1-9]\d{8,12}|011[1-9]\d{9,11}", digits):
        return "PHONE"  # also of a range that is too new for the library, or kept for fiction
    signs = before.rstrip(" ")[-1:] + text[stop : stop + 2].lstrip(" ")[:1]
    is_other = is_bare and not is_named and _SAYS_OTHER.search(before)
    is_range = len(groups) == 2 and _SAYS_LINES.search(before)
    are_decimals = len(value.split()) > 1 and _DECIMAL.search(value)
    has_cents = _THOUSANDS.fullmatch(value) and re.match(r",\d\d(?!\d)", text[stop : stop + 4])
    if (
        is_other
        or has_cents
        or is_range
        or are_decimals
        or any(sign in _CURRENCY for sign in signs)
    ):
        return ""
    if len(digits) >= 7 + is_bare and is_dialled(digits):
        return "PHONE"
    is_routing = is_bare and rtn.is_valid(digits) and digits.strip("0")
    is_norwegian = list(map(len, groups)) == [4, 2, 5] and kontonr.is_valid(digits)
    is_czech = "/" in value and len(digits) > 9 and czech_account.is_valid(value)
    return "BANK" if is_routing or is_norwegian or is_czech else ""


def _is_card(digits: str) -> bool:
    """No issuer's numbers begin with 0 or 7, and few with 1, 8 or 9, which times and ids do."""
    issuers = "23456" + {15: "1", 16: "89"}.get(len(digits), "")
    is_issued = digits[0] in issuers and not digits.startswith("20")
    return 13 <= len(digits) <= 19 and is_issued and luhn.is_valid(digits)


def _in_hash(text: str, start: int, stop: int) -> bool:
    before = _TOKEN.findall(text[max(0, start - 64) : start][::-1])[0][::-1]
    after = _TOKEN.findall(text[stop : stop + 64])[0]
    return bool(_HASH.fullmatch(before + text[start:stop] + after))


def _is_among_words(text: str, start: int, stop: int) -> bool:
    """A space was forgotten. In an id, what touches it has capitals or more digits."""
    before = _TOKEN.findall(text[max(0, start - 30) : start][::-1])[0].rstrip("-")
    after = _TOKEN.findall(text[stop : stop + 30])[0]
    return not re.search(r"[A-Z\d]", before[:-1] + after) and not before.isupper()


def _trimmed(text: str, start: int, stop: int, kind: str, by_context: bool) -> Detection:
    """Without a bracket of the sentence around it."""
    value = text[start:stop]
    is_closed, inside = value.endswith(")"), value.removesuffix(")")
    is_opened = value.startswith("(") and inside.count("(") > inside.count(")")
    return Detection(start + is_opened, stop - is_closed, kind, by_context)
