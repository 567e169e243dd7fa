"""Time zones as helpdesks abbreviate them."""

from datetime import UTC, datetime

import pytest

from ctxreplay.readers import read_bytes


def read(zone):
    table = f"time,sender,text\n25 March 2026 14:30 {zone},customer,Hi\n,agent,Hello"
    (session,) = read_bytes(table.encode(), "chat.csv")
    return session.started, [note for note in session.notes if "time zone" in note]


@pytest.mark.parametrize(
    ("zone", "hour"),
    [("UTC", 14), ("GMT+2", 12), ("EDT", 18), ("PDT", 21), ("CET", 13), ("JST", 5), ("NZDT", 1)],
)
def test_a_zone_with_one_meaning_is_read_without_a_note(zone, hour):
    assert read(zone) == (datetime(2026, 3, 25, hour, 30, tzinfo=UTC), [])


@pytest.mark.parametrize(("zone", "hour", "meant"), [("CST", 20, "UTC-06:00"), ("XYZ", 14, "UTC")])
def test_a_zone_with_several_meanings_or_none_is_a_noted_guess(zone, hour, meant):
    note = f"Read the time zone {zone} as {meant}, which it need not mean."
    assert read(zone) == (datetime(2026, 3, 25, hour, 30, tzinfo=UTC), [note])
