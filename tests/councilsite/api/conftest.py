import pytest
from django.test import Client

from councilsite.accounts.tokens import create_token


class Caller:
    """Calls the API with one person's token, as a program would: no cookie and no CSRF token."""

    def __init__(self, user):
        self.user, self.token = user, create_token(user, "tests")
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.client = Client(enforce_csrf_checks=True, headers=self.headers)

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body="", key=None):
        headers = {} if key is None else {"Idempotency-Key": key}
        return self.client.post(f"/api/v1/{path}", body, "application/json", headers=headers)

    def form(self, path, fields, **headers):
        return self.client.post(f"/api/v1/{path}", fields, headers=headers)

    def patch(self, path, body):
        return self.client.patch(f"/api/v1/{path}", body, "application/json")

    def delete(self, path):
        return self.client.delete(f"/api/v1/{path}")


@pytest.fixture
def api(member, loopback):
    loopback.use("anthropic", "google")
    return Caller(member)


@pytest.fixture
def other(stranger, api):
    return Caller(stranger)


def refusal(response):
    assert response["Content-Type"] == "application/json"
    return response.status_code, response.json()["code"]
