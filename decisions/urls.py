from django.urls import include, path

from decisions.views import team

app_name = "decisions"

one_discussion = [
    path("team/", team.news, name="news"),
    path("poll/", team.invite, name="invite"),
    path("poll/news/", team.blind_news, name="blind_news"),
    path("poll/close/", team.close, name="close"),
    path("poll/view/", team.give_view, name="give_view"),
    path("poll/decline/", team.decline, name="decline"),
    path("comments/", team.comment, name="comment"),
    path("comments/<int:comment_id>/delete/", team.delete_comment, name="delete_comment"),
]

urlpatterns = [
    path("d/<slug:pk>/", include(one_discussion)),
]
