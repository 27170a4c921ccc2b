"""A real OpenID Connect provider on loopback, and a way to sign in through it.

with provider() as idp:
    settings.COUNCIL_OIDC = idp.fields                      # or Site(home, idp.variables)
    idp.sign_in(client, "ada", groups=["legal"])            # Django's client, or requests'
"""

import base64
import hashlib
import threading
from contextlib import contextmanager
from urllib.parse import quote

import flask
import jinja2
import jwt
import oidc_provider_mock
import requests
from werkzeug.serving import make_server

from councilsite.accounts.sso.values import VARIABLES

START, CALLBACK, LINK = "/accounts/sso/start/", "/accounts/sso/callback/", "/accounts/sso/link/"
# The provider's own layout would fetch a stylesheet from the internet.
LAYOUT = "<!doctype html><link rel=icon href=data:,><main>{% block content %}{% endblock %}</main>"


class Provider:
    """It takes any client until `register` is called. `changes` alters what a path answers."""

    def __init__(self):
        app = oidc_provider_mock.app(require_nonce=True)
        layout = jinja2.DictLoader({"_base.html": LAYOUT})
        app.jinja_loader = jinja2.ChoiceLoader([layout, app.jinja_loader])
        app.before_request(self._before)
        app.after_request(self._after)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.reset()

    def reset(self):
        self.fields = {"issuer": self.url, "client_id": "council", "secret": "made-up-secret"}
        self.changes, self.paths, self._challenges = {}, [], set()

    @property
    def variables(self):
        return {VARIABLES[field]: value for field, value in self.fields.items()}

    def register(self, callback):
        """Makes a client whose secret and redirect address are checked."""
        made = requests.post(
            f"{self.url}/oauth2/clients", json={"redirect_uris": [callback]}, timeout=30
        )
        self.fields |= {
            "client_id": made.json()["client_id"],
            "secret": made.json()["client_secret"],
        }

    def person(self, subject, **claims):
        usual = {"email": f"{subject}@example.com", "email_verified": True}
        given = {name: value for name, value in (usual | claims).items() if value is not None}
        requests.put(
            f"{self.url}/users/{quote(subject)}", json=given, timeout=30
        ).raise_for_status()

    def authorize(self, address, subject, **claims):
        """Does the person's part at the provider, and returns where it sends them back to."""
        assert address.startswith(self.url)
        self.person(subject, **claims)
        answer = requests.post(address, {"sub": subject}, allow_redirects=False, timeout=30)
        return answer.headers["Location"]

    def sign_in(self, browser, subject, start=START, **claims):
        """Returns the site's answer to the callback. The browser must not follow redirects."""
        address = browser.get(start).headers["Location"]
        return browser.get(self.authorize(address, subject, **claims))

    def link(self, browser, password, subject, page=LINK, **claims):
        address = browser.post(page, {"password": password}).headers["Refresh"].partition("=")[2]
        return browser.get(self.authorize(address, subject, **claims))

    def _before(self):
        """Adds the check of PKCE, which the provider lacks."""
        request = flask.request
        self.paths.append(request.path)
        if request.path == "/oauth2/authorize":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") not in self._challenges:
                return {"error": "invalid_grant"}, 400
        return None

    def _after(self, response):
        change = self.changes.get(flask.request.path)
        if callable(change):
            return change(response)
        if change and flask.request.path == "/oauth2/token":
            claims = jwt.decode(response.json["id_token"], options={"verify_signature": False})
            key = flask.g.oidc_provider_mock_storage.jwk.get_private_key()
            change = {"id_token": jwt.encode(claims | change, key, "RS256")}
        return flask.jsonify(response.json | change) if change else response


@contextmanager
def provider():
    made = Provider()
    threading.Thread(target=made.server.serve_forever, args=(0.01,)).start()
    try:
        yield made
    finally:
        made.server.shutdown()
