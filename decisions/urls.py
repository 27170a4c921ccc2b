from django.urls import include, path

from decisions.views import briefs, memory, notifications, record, retention, team

app_name = "decisions"

one_discussion = [
    path("brief/", briefs.show, name="brief"),
    path("brief/fit/", briefs.fit, name="brief_fit"),
    path("brief.<slug:format>", briefs.download, name="download_brief"),
    path("brief/edit/", briefs.edit, name="edit_brief"),
    path("brief/links/", briefs.make_link, name="make_brief_link"),
    path("brief/links/<int:link_id>/", briefs.as_sent, name="brief_as_sent"),
    path("brief/links/<int:link_id>/revoke/", briefs.revoke_link, name="revoke_brief_link"),
    path("team/", team.news, name="news"),
    path("seen/", notifications.mark_seen, name="mark_seen"),
    path("poll/", team.invite, name="invite"),
    path("poll/news/", team.blind_news, name="blind_news"),
    path("poll/close/", team.close, name="close"),
    path("poll/view/", team.give_view, name="give_view"),
    path("poll/decline/", team.decline, name="decline"),
    path("decision/", record.decide, name="decide"),
    path("outcome/", record.outcome, name="outcome"),
    path("comments/", team.comment, name="comment"),
    path("comments/<int:comment_id>/delete/", team.delete_comment, name="delete_comment"),
    path("reconvene/", memory.reconvene, name="reconvene"),
]

notification_settings = [
    path("", notifications.edit_settings, name="notification_settings"),
    path("webhooks/<int:pk>/test/", notifications.test_webhook, name="test_webhook"),
    path("webhooks/<int:pk>/remove/", notifications.remove_webhook, name="remove_webhook"),
]

urlpatterns = [
    path("brief/", briefs.sent, name="sent_brief"),
    path("inbox/", notifications.show_inbox, name="inbox"),
    path("inbox/read/<int:through>/", notifications.mark_read, name="mark_read"),
    path("settings/notifications/", include(notification_settings)),
    path("decisions/", record.decisions, name="list"),
    path("decisions/track-record/", record.track, name="track_record"),
    path("d/<slug:pk>/", include(one_discussion)),
    path("new/related/", memory.related, name="related"),
    path("settings/retention/", retention.show, name="retention"),
    path("settings/background/", memory.standing_background, name="background"),
]
