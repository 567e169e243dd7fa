import pytest

from ctxreplay.text.literals import exact_values, literals
from ctxreplay.text.words import words


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Order A-1187, again A-1187.", ("A-1187",)),
        ("Write to ana@example.com.", ("ana@example.com",)),
        ("It cost 12,345 or 1043.75", ("12,345", "1043.75")),
        ("See src/billing/charge.py", ("src/billing/charge.py", "charge.py")),
        ("call retry_charge or maxRetries", ("retry_charge", "maxRetries")),
        (r'{"q":"first\nZX-4410"}', ("ZX-4410",)),
        ("On the 21st in 2024, 5000 people ran 10km and/or walked a 30-day loop", ()),
        ("  1234\treturn total", ()),
    ],
)
def test_only_distinctive_values_are_literals(text, found):
    assert literals(text) == found


def test_words_are_stemmed_and_have_no_stop_words():
    assert words("The kettles were Refunded 退款") == ["kettl", "refund", "退", "款"]


@pytest.mark.parametrize(
    "value",
    [
        "7731",
        "retry_charge",
        "src/app/core",
        "ana@home",
        "notes.txt",
        "maxRetries",
        "QZKXTP",
        "$45",
    ],
)
def test_a_value_with_a_single_sign_is_not_passed_over_as_prose(value):
    assert exact_values(f"Then we use {value} again. Fine.") == (value,)
