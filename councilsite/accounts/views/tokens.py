from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from councillib.views import SignedInRequest, page_for
from councilsite.accounts.forms import TokenForm
from councilsite.accounts.tokens import create_token


@never_cache
@page_for("is_active")
def tokens(request: SignedInRequest) -> HttpResponse:
    form = TokenForm(request.POST if request.method == "POST" else None)
    secret = create_token(request.user, form.cleaned_data["name"]) if form.is_valid() else None
    context = {"form": form, "secret": secret, "tokens": request.user.api_tokens.all()}
    return render(request, "accounts/tokens.html", context)


@require_POST
@page_for("is_active")
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    revoke(request, request.user, pk)
    return redirect("accounts:tokens")


def revoke(request: HttpRequest, holder: User, pk: int) -> None:
    if token := holder.api_tokens.filter(pk=pk).first():
        token.delete()
        messages.success(request, f"The token “{token}” is revoked.")
    else:
        messages.warning(request, "There is no such token. It may have been revoked already.")
