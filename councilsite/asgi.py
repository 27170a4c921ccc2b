"""The whole site as one ASGI application: static files, pages and sockets."""

import os
from pathlib import Path
from typing import Any

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from django.apps import apps
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.urls import re_path
from django.utils.autoreload import DJANGO_AUTORELOAD_ENV
from servestatic import ServeStaticASGI

from councilsite.origins import SameOriginOnly
from discussions.routing import websocket_routes


def _with_static_files(pages: Any) -> ServeStaticASGI:
    """Serves each app's files from where they are installed, so nothing has to be collected."""
    reloading = DJANGO_AUTORELOAD_ENV in os.environ
    site = ServeStaticASGI(pages, autorefresh=reloading, max_age=0 if reloading else 60)
    for app in reversed(list(apps.get_app_configs())):
        if (folder := Path(app.path, "static")).is_dir():
            site.add_files(folder, prefix=settings.STATIC_URL)
    return site


_sockets = URLRouter([*websocket_routes, re_path("", WebsocketDenier.as_asgi())])

application = ProtocolTypeRouter(
    {
        "http": _with_static_files(get_asgi_application()),
        "websocket": SameOriginOnly(AuthMiddlewareStack(_sockets)),
    }
)
