"""The whole site as one ASGI application: static files, pages, sockets, chat and MCP."""

import os
from pathlib import Path
from typing import Any

import django
from asgiref.sync import sync_to_async
from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from django.apps import apps
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from django.urls import re_path
from django.utils.autoreload import DJANGO_AUTORELOAD_ENV
from servestatic import ServeStaticASGI

from councilsite.origins import SameOriginOnly


class Pages(ASGIHandler):
    """Goes to a request's thread once. Django would go there and back for each middleware hook.

    That is some twenty trips, and each waits its turn behind the streams of a busy event loop.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


def _with_static_files(pages: Any) -> ServeStaticASGI:
    """Serves each app's files from where they are installed, so nothing has to be collected."""
    reloading = DJANGO_AUTORELOAD_ENV in os.environ
    site = ServeStaticASGI(pages, autorefresh=reloading, max_age=0 if reloading else 60)
    for app in reversed(list(apps.get_app_configs())):
        if (folder := Path(app.path, "static")).is_dir():
            site.add_files(folder, prefix=settings.STATIC_URL)
    return site


def _with_programs(pages: Any) -> Any:
    """Serves chat clients and agents, whose long waits must hold no thread, ahead of the pages."""
    # These import models.
    from councilsite.api.chat.application import application as chat
    from councilsite.mcp.application import application as mcp

    async def route(scope: Any, receive: Any, send: Any) -> None:
        path = f"{scope['path'].rstrip('/')}/"
        chosen = chat if path.startswith("/openai/") else mcp if path == "/mcp/" else pages
        await chosen(scope, receive, send)

    return route


def _sockets() -> Any:
    # This imports models.
    from discussions.live.routing import websocket_routes

    return URLRouter([*websocket_routes, re_path("", WebsocketDenier.as_asgi())])


django.setup(set_prefix=False)

application = ProtocolTypeRouter(
    {
        "http": _with_static_files(_with_programs(Pages())),
        "websocket": SameOriginOnly(AuthMiddlewareStack(_sockets())),
    }
)
