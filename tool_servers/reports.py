"""What Settings and the admin both say about a listing."""

from django.contrib import messages
from django.http import HttpRequest

from tool_servers import services
from tool_servers.models import Server


def refresh_and_tell(request: HttpRequest, server: Server) -> None:
    said = services.refresh(server)
    messages.add_message(request, messages.ERROR if server.problem else messages.SUCCESS, said)
