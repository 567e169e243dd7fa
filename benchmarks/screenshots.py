"""Takes the manual's screenshots from the samples: `python -m benchmarks.screenshots FOLDER`."""

import io
import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from benchmarks.browsing import chromium, dashboard, wait_until_still

_SHARED_OUT = json.dumps(
    {
        "name": "priority",
        "budget": {"total": 16_000, "allocation": {"history": 0.3, "tool_results": 0.6}},
        "strategies": [{"kind": "priority", "trim_to": 0.6}],
    }
)
VIEWS = {
    "prompt": "",
    "forget": "forget",
    "budget": "budget?session=sample-coding&part=tool results",
    "allocation": f"policy?session=sample-coding&policy=priority&edited={quote(_SHARED_OUT)}",
}


def main(images: Path) -> None:
    images.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        dashboard(Path(folder)) as address,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        for name, view in VIEWS.items():
            page.goto(f"{address}/{view}")
            wait_until_still(page, 2000)
            Image.open(io.BytesIO(page.screenshot())).quantize().save(
                images / f"{name}.png", optimize=True
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
