from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms

from councilsite.accounts.models import ApiToken, Link

PASSWORD_HELP = "At least 8 characters, and neither a common password nor only digits."


def _reword_passwords(form: forms.BaseForm, prefix: str = "") -> None:
    form.fields[f"{prefix}password1"].help_text = PASSWORD_HELP
    form.fields[f"{prefix}password2"].help_text = ""
    form.fields[f"{prefix}password2"].label = f"{form.fields[f'{prefix}password1'].label} again"


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "That username and password do not match. Capital letters count in both.",
    }


class NewAccountForm(auth_forms.UserCreationForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        _reword_passwords(self)


class ResetForm(auth_forms.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword_passwords(self, "new_")


class PasswordForm(ResetForm, auth_forms.PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["old_password"].label = "Current password"
        self.fields["old_password"].widget.attrs["autofocus"] = False


class InvitationForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Link
        fields = ["note", "makes_staff"]
        labels = {"note": "Who is it for?", "makes_staff": "Invite as staff"}
        help_texts = {
            "note": "Optional, and seen by staff only. The newcomer chooses a username.",
            "makes_staff": "Staff manage the site’s keys, councilors and members.",
        }


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = ApiToken
        fields = ["name"]
        help_texts = {"name": "What will use it, so that you know which one to revoke later."}
