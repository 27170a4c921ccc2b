from django.apps import AppConfig


class ToolServersConfig(AppConfig):
    name = "tool_servers"
    verbose_name = "Tools"
