"""The form that Settings and the admin share, and the one that confirms a link."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from audit.log import Action, record
from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from councillib.logs import keep_secret
from councillib.owner import site_owner
from councilsite.accounts.sso import values
from councilsite.accounts.sso.errors import ProviderError
from councilsite.accounts.sso.memberships import kept_groups
from councilsite.accounts.sso.models import Identity, SignOn

# The rest are for superusers: whoever chooses the provider can sign in as any linked account, and
# whoever chooses the groups to keep in step can have their own claim put them into any group.
FOR_STAFF = ("join_domains", "join_groups")


class SignOnForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    secret = forms.CharField(
        label="Client secret",
        required=False,
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )

    class Meta:
        model = SignOn
        fields = [
            "issuer",
            "client_id",
            "secret",
            "name",
            "scopes",
            "groups_claim",
            "join_domains",
            "join_groups",
            "kept_groups",
            "passwords_off",
        ]
        widgets = {
            "join_domains": forms.TextInput(),
            "join_groups": forms.Textarea({"rows": 3}),
            "kept_groups": forms.Textarea({"rows": 3}),
        }

    def __init__(self, *args: Any, for_superuser: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._before = SignOn.current()
        if self.instance.encrypted_secret:
            self.fields["secret"].help_text = "One is saved. Leave this empty to keep it."
        for name, variable in values.VARIABLES.items():
            field = self.fields[name]
            field.disabled = name in settings.COUNCIL_OIDC or not (
                for_superuser or name in FOR_STAFF
            )
            if name in settings.COUNCIL_OIDC:
                field.help_text = f"Set by {variable}."
                self.initial[name] = "" if name == "secret" else settings.COUNCIL_OIDC[name]

    def clean(self) -> Any:
        super().clean()
        data = self.cleaned_data
        for name, field in self.fields.items():
            if field.disabled:
                # What a variable says is shown, and never stored.
                data.pop(name, None)
                self.errors.pop(name, None)
        for name, check in values.CHECKS.items():
            try:
                check(data.get(name, ""))
            except CouncilError as error:
                self.add_error(name, str(error))
        if "issuer" in data and not self.errors:
            data["issuer"] = values.issuer(data["issuer"])
            self._check_provider(data["issuer"], data["client_id"], keep_secret(data["secret"]))
        if data.get("passwords_off") and not self.errors:
            self._check_a_way_in(data.get("issuer", self._before.issuer))
        return data

    def _check_provider(self, issuer: str, client_id: str, secret: str) -> None:
        from councilsite.accounts.sso.protocol import discover

        if not issuer:
            return
        if not client_id:
            self.add_error("client_id", "Give the ID that the provider made for this site.")
        if not secret and issuer != self.instance.secret_issuer:
            self.add_error("secret", "Give the secret. One is never carried to another issuer.")
        # Other changes can be saved while the provider is down, which is when passwords are needed.
        if not self.errors and (secret or client_id != self._before.client_id):
            try:
                discover(issuer)
            except ProviderError as error:
                self.add_error("issuer", f"{error} Check the address, and try again.")

    def _check_a_way_in(self, issuer: str) -> None:
        before, owner = self._before, site_owner()
        client = (issuer, self.cleaned_data.get("client_id", before.client_id))
        is_changing = client != (before.issuer, before.client_id)
        if before.passwords_off and not is_changing:
            return
        if is_changing or not Identity.objects.filter(issuer=issuer, user__is_active=True).exists():
            self.add_error(
                "passwords_off",
                "Passwords must stay on until someone has signed in through this provider. Save "
                "with them on, then link your own account to try it.",
            )
        elif not (owner and owner.has_usable_password()):
            self.add_error(
                "passwords_off",
                f"The owner has no password, so nobody could get in while the provider is down. "
                f"Run `council changepassword {owner}` first.",
            )

    @transaction.atomic
    def store(self) -> None:
        """Save a valid form, with its secret, its groups and entries in the audit log."""
        sign_on, secret = self.instance, self.cleaned_data.get("secret", "")
        if secret or not sign_on.issuer:
            sign_on.set_secret(secret)
        sign_on.save()
        kept_groups(SignOn.current())
        for name in self.changed_data:
            if name in values.VARIABLES:
                value = "replaced" if name == "secret" else getattr(sign_on, name)
                record(None, Action.SETTINGS, "single sign-on", f"{self[name].label}: {value}")


class LinkForm(forms.Form):
    """Asks for the password, or a borrowed browser would be enough to keep the account for good."""

    password = forms.CharField(
        label="Your password here",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password for this site. Try again.")
