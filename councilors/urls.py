from django.urls import path, re_path

from councilors.avatars import NAME
from councilors.views import avatars, browsing, drafting, editing, sources

app_name = "councilors"

urlpatterns = [
    path("", browsing.browse, name="list"),
    path("new/", editing.create, name="create"),
    path("draft/", drafting.draft, name="draft"),
    path("<int:pk>/", browsing.detail, name="detail"),
    path("<int:pk>/edit/", editing.edit, name="edit"),
    path("<int:pk>/conflict/", editing.conflict, name="conflict"),
    path("<int:pk>/duplicate/", editing.duplicate, name="duplicate"),
    path("<int:pk>/share/", editing.share, name="share"),
    path("<int:pk>/reset/", editing.reset, name="reset"),
    path("<int:pk>/delete/", editing.delete, name="delete"),
    path("sources/", sources.sources, name="sources"),
    path("sources/<int:pk>/", sources.source, name="source"),
    path("sources/<int:pk>/share/", sources.share, name="share_source"),
    path("sources/<int:pk>/remove/", sources.remove, name="remove_source"),
    re_path(rf"^avatars/(?P<name>{NAME})\Z", avatars.avatar, name="avatar"),
]
