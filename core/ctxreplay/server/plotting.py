"""Plotly's script, from the installed package, for the dashboard's charts."""

from importlib.resources import files

import plotly
from starlette.requests import Request
from starlette.responses import FileResponse, Response

SCRIPT_PATH = f"/assets/plotly-{plotly.__version__}.js"


async def script(_: Request) -> Response:
    # Packing it for each request would take longer than sending it.
    headers = {"cache-control": "private, max-age=31536000", "content-encoding": "identity"}
    file = str(files(plotly) / "package_data" / "plotly.min.js")
    return FileResponse(file, headers=headers, media_type="text/javascript")
