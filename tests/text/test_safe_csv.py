import csv
import io

from ctxreplay.text.safe_csv import safe_csv


def test_text_that_starts_like_a_formula_stays_text():
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"]
    harmless = ["", "a=b", 'a",=1', "é;=1\n=2"]
    written = safe_csv([[*risky, *harmless, -1]]).decode("utf-8-sig")
    (row,) = csv.reader(io.StringIO(written, newline=""))
    assert row == [*(f"'{cell}" for cell in risky), *harmless, "-1"]
