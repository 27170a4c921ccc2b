from django.urls import path, re_path

from councilors.storage.avatars import NAME
from councilors.views import avatars, draft, edit, library, sources

app_name = "councilors"

urlpatterns = [
    path("", library.browse, name="list"),
    path("new/", edit.create, name="create"),
    path("draft/", draft.draft, name="draft"),
    path("<int:pk>/", library.detail, name="detail"),
    path("<int:pk>/edit/", edit.edit, name="edit"),
    path("<int:pk>/conflict/", edit.conflict, name="conflict"),
    path("<int:pk>/duplicate/", edit.duplicate, name="duplicate"),
    path("<int:pk>/share/", edit.share, name="share"),
    path("<int:pk>/reset/", edit.reset, name="reset"),
    path("<int:pk>/delete/", edit.delete, name="delete"),
    path("sources/", sources.sources, name="sources"),
    path("sources/<int:pk>/", sources.source, name="source"),
    path("sources/<int:pk>/share/", sources.share, name="share_source"),
    path("sources/<int:pk>/remove/", sources.remove, name="remove_source"),
    re_path(rf"^avatars/(?P<name>{NAME})\Z", avatars.avatar, name="avatar"),
]
