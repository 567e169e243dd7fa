"""Parsing dates and times."""

import math
from datetime import UTC, datetime

from dateutil import parser as dates


def as_time(value: object) -> datetime | None:
    """An ISO time, or seconds to nanoseconds since 1970. UTC where no zone is given."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            time = _parse_time(value.strip())
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) in (str, int, float) and 0 < (seconds := float(str(value))) < math.inf:
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def _parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # dateutil fills what is missing from a default, so two defaults show a partial date.
        one, other = (
            dates.parse(text, default=datetime(year, month, month, tzinfo=UTC), tzinfos=_no_zone)
            for year, month in ((2000, 1), (2004, 3))
        )
        if one != other:
            raise
        time: datetime = one
        return time


def _no_zone(_name: str | None, offset: int | None) -> int:
    return offset or 0
