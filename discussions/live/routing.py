from django.urls import re_path

from discussions.live.consumer import DiscussionConsumer

websocket_routes = [re_path(r"^d/(?P<pk>[\w-]{1,12})/live/\Z", DiscussionConsumer.as_asgi())]
