"""Speaks OpenID Connect through allauth. It imports `requests`, so import it only when needed."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl

import requests
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from councillib.db import release_connection
from councillib.errors import CouncilError
from councillib.text import printable
from councilsite.accounts.sso import values
from councilsite.accounts.sso.claims import Claims
from councilsite.accounts.sso.errors import ProviderError, RefusedError
from councilsite.accounts.sso.models import SignOn

log = logging.getLogger(__name__)

SCOPES = ["openid", "profile", "email"]
ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
# What allauth lets through when an answer is not of the shape that it expects.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError)
STALE = "It was begun over ten minutes ago or in another browser, or was used already. Try again."


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_requests_session(self) -> requests.Session:
        session: requests.Session = super().get_requests_session()
        # A redirect would carry the secret to an address that nobody has checked.
        session.max_redirects = 0
        return session


class _Endpoints(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def __init__(self, provider: "Provider") -> None:
        super().__init__(provider.request, provider.sub_id)
        self.provider = provider

    @property
    def openid_config(self) -> dict[str, Any]:
        return self.provider.discovered

    @property
    def authorize_url(self) -> str:
        return str(self.openid_config["authorization_endpoint"]).partition("?")[0]

    @property
    def basic_auth(self) -> bool:
        # The standard's default, where the provider lists no methods.
        listed = self.openid_config.get("token_endpoint_auth_methods_supported")
        return not listed or bool(super().basic_auth)

    def get_provider(self) -> "Provider":
        return self.provider

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return self.provider.callback


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    """The site's provider, for one request."""

    pkce_enabled_default = True

    def __init__(self, request: HttpRequest, sign_on: SignOn, callback: str) -> None:
        # The state is kept under this id, so a code never goes to a provider that replaced it.
        key = f"{sign_on.issuer} {sign_on.client_id}"
        app = SocialApp(provider=self.id, provider_id=key, client_id=sign_on.client_id)
        try:
            app.secret = sign_on.secret()
        except CouncilError as error:
            log.warning("Single sign-on has no secret: %s", error)
            raise ProviderError("Its client secret is missing, and must be saved again.") from error
        super().__init__(request, app=app)
        self.sign_on, self.callback = sign_on, callback
        self.discovered: dict[str, Any] = {}

    def get_oauth2_adapter(self, request: HttpRequest) -> _Endpoints:
        return _Endpoints(self)

    def sociallogin_from_response(self, request: HttpRequest, response: Any) -> SocialLogin:
        """Keep the claims as they came. allauth would go on to draft a user from them."""
        login = SocialLogin()
        login.state["claims"] = response
        return login

    def begin(self, errand: dict[str, Any]) -> str:
        """Return where to send the browser. `resume` gives the errand back when it returns."""
        self.discovered = discover(self.sign_on.issuer)
        nonce = secrets.token_urlsafe(24)
        own = dict(parse_qsl(self.discovered["authorization_endpoint"].partition("?")[2]))
        response = self.redirect(
            self.request,
            process="login",
            data=errand,
            scope=[*SCOPES, *self.sign_on.scopes.replace(",", " ").split()],
            auth_params={**own, "nonce": nonce},
            nonce=nonce,
        )
        return str(response.url)

    def resume(self) -> dict[str, Any]:
        """Use up the state that this browser was sent away with, and return its errand."""
        try:
            self._state = self.unstash_redirect_state(self.request, self.request.GET.get("state"))
        except PermissionDenied:
            raise RefusedError(STALE) from None
        return dict(self._state["data"])

    def claims(self) -> Claims:
        """Exchange the code that the browser brought back for what the provider knows."""
        query, issuer = self.request.GET, self.sign_on.issuer
        if query.get("error") == "access_denied":
            raise RefusedError("It was cancelled, or the provider does not let you use this site.")
        if "error" in query or not query.get("code"):
            said = printable(query.get("error_description") or query.get("error", "no code"))
            raise ProviderError(f"The provider answered: {said[:300].rstrip('.')}.")
        if query.get("iss", issuer).rstrip("/") != issuer:
            raise ProviderError("The answer came from another provider than this site’s.")
        self.discovered = discover(issuer)
        found = self._exchange()
        token, userinfo = found.get("id_token", {}), found.get("userinfo")
        subject = token.get("sub")
        if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
            raise ProviderError("The provider sent no ID token that names you.")
        # allauth checks neither of these.
        if token.get("nonce") != self._state["nonce"]:
            raise ProviderError("The provider’s ID token was made for another sign-in.")
        if "userinfo" in found and not (
            isinstance(userinfo, dict) and userinfo.get("sub") == subject
        ):
            raise ProviderError("The provider named two different people.")
        return Claims(issuer, token, userinfo or {})

    def _exchange(self) -> dict[str, Any]:
        request, app, endpoints = self.request, self.app, _Endpoints(self)
        app.settings = {"fetch_userinfo": "userinfo_endpoint" in self.discovered}
        with _explained("The provider gave no token. The client ID or secret may be wrong."):
            answer = endpoints.get_access_token_data(
                request, app, endpoints.get_client(request, app), self._state["pkce_code_verifier"]
            )
        with _explained("The provider’s ID token has expired, or is not meant for this site."):
            token = endpoints.parse_token(answer)
            login = endpoints.complete_login(request, app, token, response=answer)
        return dict(login.state["claims"])


def discover(issuer: str) -> dict[str, Any]:
    """Fetch the provider's description of itself, and check it."""
    url = issuer + values.DISCOVERY_PATH
    release_connection()
    with (
        _explained(f"{url} does not describe an OpenID Connect provider."),
        get_adapter().get_requests_session() as session,
    ):
        response = session.get(url)
        response.raise_for_status()
        found: dict[str, Any] = response.json()
        named = found["issuer"].rstrip("/")
        addresses = [found[name] for name in ENDPOINTS]
    if named != issuer:
        raise ProviderError(f"The provider says that its issuer is {printable(named)[:200]}.")
    if not all(map(values.is_secure, [*addresses, found.get("userinfo_endpoint", issuer)])):
        raise ProviderError("The provider lists an address of its own that is not https.")
    return found


@contextmanager
def _explained(otherwise: str) -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, OAuth2Error, *MALFORMED) as error:
        # A refused token request quotes the whole answer, which could hold an ID token.
        log.warning("Single sign-on failed: %.200s (%r)", error, error.__cause__)
        raise ProviderError(_cause(error) or otherwise) from error


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"{error.response.url} answered with error {error.response.status_code}."
    causes = (
        (requests.Timeout, "The provider took too long to answer."),
        (requests.exceptions.SSLError, "The provider’s certificate is not trusted."),
        (requests.ConnectionError, "The provider cannot be reached."),
        (requests.TooManyRedirects, "The provider redirects, which is not followed."),
    )
    return next((cause for kind, cause in causes if isinstance(error, kind)), "")
