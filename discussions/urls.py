from django.urls import include, path

from discussions.views import (
    actions,
    detail,
    follow_up,
    history,
    picker,
    recipients,
    shares,
    sources,
    start,
)

app_name = "discussions"

one_discussion = [
    path("", detail.detail, name="detail"),
    path("download.<slug:format>", detail.download, name="download"),
    path("sources/", sources.sources, name="sources"),
    path("sources/<int:source_id>/image", sources.source_image, name="source_image"),
    path("source/", sources.source, name="source"),
    path("recipients/", recipients.recipients, name="recipients"),
    path("interject/", actions.interject, name="interject"),
    path("answers/", actions.answer, name="answer"),
    path("follow-up/", follow_up.follow_up, name="follow_up"),
    path("stop/", actions.stop, name="stop"),
    path("wrap-up/", actions.wrap_up, name="wrap_up"),
    path("resume/", actions.resume, name="resume"),
    path("turns/<int:turn_id>/retry/", actions.retry, name="retry"),
    path("turns/<int:turn_id>/models/", actions.retry_form, name="retry_form"),
    path("turns/<int:turn_id>/skip/", actions.skip, name="skip"),
    path("rename/", actions.rename, name="rename"),
    path("delete/", actions.delete, name="delete"),
    path("share/", shares.share, name="share"),
    path("infographics/", actions.infographic_create, name="infographic_create"),
    path("infographics/<int:infographic_id>/", detail.infographic, name="infographic"),
    path(
        "infographics/<int:infographic_id>/delete/",
        actions.infographic_delete,
        name="infographic_delete",
    ),
]

urlpatterns = [
    path("", start.new, name="new"),
    path("history/", history.history, name="history"),
    path("new/estimate/", start.estimate, name="estimate"),
    path("new/choices/", picker.choices, name="choices"),
    path("new/readiness/", picker.readiness, name="readiness"),
    path("new/suggestions/", picker.suggestions, name="suggestions"),
    path("new/panels/", picker.edit_panels, name="panels"),
    path("new/suggest/", picker.suggest, name="suggest"),
    path("d/<slug:pk>/", include(one_discussion)),
]
