from django.apps import AppConfig
from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import m2m_changed, post_save, pre_delete, pre_save


class AccountsConfig(AppConfig):
    name = "councilsite.accounts"

    def ready(self) -> None:
        from councilsite.accounts import groups
        from councilsite.accounts.revocation import revoke_on_save
        from councilsite.accounts.setup import complete_setup
        from councilsite.accounts.sso.memberships import forget_claim
        from councilsite.accounts.sso.sessions import keep_as_usual

        post_save.connect(complete_setup, sender=settings.AUTH_USER_MODEL)
        pre_save.connect(revoke_on_save, sender=settings.AUTH_USER_MODEL)
        m2m_changed.connect(groups.on_membership_changed, sender=groups.Membership)
        m2m_changed.connect(forget_claim, sender=groups.Membership)
        user_logged_in.connect(keep_as_usual)
        pre_save.connect(groups.on_group_saving, sender="auth.Group")
        pre_delete.connect(groups.on_group_deleting, sender="auth.Group")
