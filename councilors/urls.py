from django.urls import re_path

from councilors import avatars, views

app_name = "councilors"

urlpatterns = [
    re_path(rf"^avatars/(?P<name>{avatars.NAME})\Z", views.avatar, name="avatar"),
]
