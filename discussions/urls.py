from django.urls import include, path

from discussions.views import actions, history, picking, reading, sharing, sources, starting, usage

app_name = "discussions"

one_discussion = [
    path("", reading.detail, name="detail"),
    path("download.<slug:format>", reading.download, name="download"),
    path("sources/", sources.sources, name="sources"),
    path("sources/<int:source_id>/image", sources.source_image, name="source_image"),
    path("source/", sources.source, name="source"),
    path("interject/", actions.interject, name="interject"),
    path("follow-up/", starting.follow_up, name="follow_up"),
    path("stop/", actions.stop, name="stop"),
    path("wrap-up/", actions.wrap_up, name="wrap_up"),
    path("resume/", actions.resume, name="resume"),
    path("turns/<int:turn_id>/retry/", actions.retry, name="retry"),
    path("rename/", actions.rename, name="rename"),
    path("delete/", actions.delete, name="delete"),
    path("share/", sharing.share, name="share"),
    path("infographics/", actions.infographic_create, name="infographic_create"),
    path("infographics/<int:infographic_id>/", reading.infographic, name="infographic"),
    path(
        "infographics/<int:infographic_id>/delete/",
        actions.infographic_delete,
        name="infographic_delete",
    ),
]

urlpatterns = [
    path("", starting.new, name="new"),
    path("history/", history.history, name="history"),
    path("new/estimate/", starting.estimate, name="estimate"),
    path("new/choices/", picking.choices, name="choices"),
    path("new/suggestions/", picking.suggestions, name="suggestions"),
    path("new/panels/", picking.saved_panels, name="panels"),
    path("settings/usage/", usage.usage, name="usage"),
    path("d/<slug:pk>/", include(one_discussion)),
]
