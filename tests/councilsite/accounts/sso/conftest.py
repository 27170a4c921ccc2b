import pytest

from councilsite.accounts.sso.models import SignOn
from tests.oidc import provider


@pytest.fixture(scope="package")
def running_provider():
    with provider() as running:
        yield running


@pytest.fixture
def idp(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture
def configure(idp, owner):
    """Saves the provider, as Settings would, with any other fields."""

    def configure(**fields):
        sign_on = SignOn(issuer=idp.url, client_id=idp.fields["client_id"], **fields)
        sign_on.set_secret(idp.fields["secret"])
        SignOn.objects.all().delete()
        sign_on.save()

    return configure


@pytest.fixture
def open_site(configure):
    configure(join_domains="example.com")
