"""What the dashboard's server has besides its pages: access control and HTTP routes."""

from ctxreplay.server.access import middleware
from ctxreplay.server.retention import enforcing_retention
from ctxreplay.server.routes import http_routes
from ctxreplay.server.settings import Settings

__all__ = ["Settings", "enforcing_retention", "http_routes", "middleware"]
