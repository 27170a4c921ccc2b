from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import TemplateView

from councilsite.accounts.models import Link
from councilsite.accounts.views import groups, people, sign_in, sso, tokens
from councilsite.accounts.views.links import open_link
from councilsite.accounts.views.sso_settings import sso_settings

app_name = "accounts"

urlpatterns = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign_out"),
    path(
        "signed-in/",
        TemplateView.as_view(template_name="accounts/signed_in.html"),
        name="signed_in",
    ),
    path("password/", sign_in.ChangePassword.as_view(), name="password"),
    *(path(f"{each}/", open_link, {"purpose": each}, name=each.value) for each in Link.Purpose),
    path("sso/", sso_settings, name="sso_settings"),
    path("sso/start/", sso.start, name="sso_start"),
    path("sso/callback/", sso.callback, name="sso_callback"),
    path("sso/link/", sso.link, name="sso_link"),
    path("sso/unlink/", sso.unlink, name="sso_unlink"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", tokens.revoke_token, name="revoke_token"),
    path("people/", people.people, name="people"),
    path("people/<int:pk>/reset-link/", people.make_reset_link, name="make_reset_link"),
    path("people/<int:pk>/unlock/", people.unlock, name="unlock"),
    path("people/<int:pk>/unlink/", people.unlink, name="unlink"),
    path("people/<int:pk>/deactivate/", people.set_active, {"active": False}, name="deactivate"),
    path("people/<int:pk>/activate/", people.set_active, {"active": True}, name="activate"),
    path("people/<int:pk>/promote/", people.set_staff, {"staff": True}, name="promote"),
    path("people/<int:pk>/demote/", people.set_staff, {"staff": False}, name="demote"),
    path(
        "people/<int:pk>/tokens/<int:token>/revoke/", people.revoke_token, name="revoke_their_token"
    ),
    path("groups/", groups.groups, name="groups"),
    path("groups/<int:pk>/", groups.group, name="group"),
    path("groups/<int:pk>/delete/", groups.delete, name="delete_group"),
    path("invitations/<int:pk>/revoke/", people.revoke_invitation, name="revoke_invitation"),
]
