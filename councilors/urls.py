from django.urls import path, re_path

from councilors.storage.avatars import NAME
from councilors.views import agents, avatars, collections, draft, edit, groups, library

app_name = "councilors"

urlpatterns = [
    path("", library.browse, name="list"),
    path("new/", edit.create, name="create"),
    path("draft/", draft.draft, name="draft"),
    path("agents/", agents.add_agents, name="agents"),
    path("<int:pk>/", library.detail, name="detail"),
    path("<int:pk>/edit/", edit.edit, name="edit"),
    path("<int:pk>/conflict/", edit.conflict, name="conflict"),
    path("<int:pk>/duplicate/", edit.duplicate, name="duplicate"),
    path("<int:pk>/share/", edit.share, name="share"),
    path("<int:pk>/groups/", groups.of_councilor, name="groups"),
    path("<int:pk>/reset/", edit.reset, name="reset"),
    path("<int:pk>/delete/", edit.delete, name="delete"),
    path("sources/", collections.collections, name="collections"),
    path("sources/<int:pk>/", collections.collection, name="collection"),
    path("sources/<int:pk>/share/", collections.share, name="share_collection"),
    path("sources/<int:pk>/groups/", groups.of_collection, name="collection_groups"),
    path("sources/<int:pk>/remove/", collections.remove, name="remove_collection"),
    re_path(rf"^avatars/(?P<name>{NAME})\Z", avatars.avatar, name="avatar"),
]
