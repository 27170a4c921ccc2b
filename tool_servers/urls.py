from django.urls import path

from tool_servers import views

app_name = "tool_servers"

urlpatterns = [
    path("", views.servers, name="list"),
    path("new/", views.edit, name="add"),
    path("<int:pk>/", views.edit, name="edit"),
    path("<int:pk>/refresh/", views.refresh, name="refresh"),
    path("<int:pk>/remove/", views.remove, name="remove"),
]
