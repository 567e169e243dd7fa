"""Small pieces of wording that messages, screens and commands share."""

import math
import os
from collections.abc import Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """ "1 block", "1,200 blocks"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def excerpt(text: str, max_chars: int = 80) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.lstrip()[: max_chars * 4].split())
    return line if len(line) <= max_chars else line[: max_chars - 1].rstrip() + "…"


def common_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(list(texts))  # noqa: RUF071 (they need not be paths)


def more_or_less(share: float) -> str:
    """A change in cost: "12% less"."""
    return f"{abs(share):.0%} {'more' if share > 0 else 'less'}"


def cost_difference(share: float, other: str = "") -> str:
    """ "12% less than the log", "about the same"."""
    change, link = (more_or_less(share), "than") if round(share, 2) else ("about the same", "as")
    return f"{change} {link} {other}" if other else change


def opening(text: str, max_chars: int) -> str:
    """The start of a text, with its line breaks."""
    rest = len(text) - max_chars
    return text if rest <= 0 else f"{text[:max_chars]}… [{rest:,} more characters]"


def duration(seconds: float) -> str:
    """ "2.5 days", "40 minutes"."""
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    fitting = (one for one in units if seconds >= 2 * one[1] or seconds == one[1])
    unit, size = next(fitting, ("second", 1))
    number = round(seconds / size, int(seconds < 10 * size))
    return f"{number:,.1f}".removesuffix(".0") + f" {unit}" + "s" * (number != 1)


def listed(items: Sequence[object], most: int = 3) -> str:
    """ "a, b and c", "a, b, c and 4 more"."""
    names = [str(item) for item in items[:most]]
    if len(items) > most:
        names.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def dollars(amount: float, beside: float | None = None) -> str:
    """In cents, or else to two digits. `beside` is a smaller amount whose decimals it shares."""
    least = float(f"{beside or amount:.2g}")
    places = 2 if least >= 0.1 or not least else 1 - math.floor(math.log10(least))
    return f"${amount:,.{places}f}"


def percent(share: float) -> str:
    """Rounded down, so that a share under a target never reads as the target: "94.9%"."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:g}%"
