from ctxreplay.policies.reference import page
from tests.support.shared import ROOT


def test_the_reference_page_is_current():
    written = (ROOT / "docs" / "strategies.md").read_text(encoding="utf-8")
    assert written == page(), "docs/strategies.md is stale: run `make docs`"


def test_it_gives_each_fields_default_and_bounds_and_each_presets_settings():
    assert "| `max_share` | `0.3` | number above 0 up to 1 | The most of the room" in page()
    assert '| [summary](#summary) (`when = "turns"`) |' in page()
