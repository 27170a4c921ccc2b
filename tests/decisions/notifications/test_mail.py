from urllib.parse import quote

import pytest

from councillib.errors import CouncilError
from councilsite.environment import mail_sender, mail_server
from decisions import polls
from decisions.models import Delivery, Mailbox
from discussions.models import Discussion
from tests.decisions.notifications.conftest import SITE, deliver, finish
from tests.decisions.notifications.receivers import PASSWORD, smtp_server, tls_context

LOGIN = f"council:{quote(PASSWORD, safe='')}@"
PAGE = "/settings/notifications/"
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


@pytest.fixture
def use(settings, owner):
    def use(server, start="smtp://"):
        settings.COUNCIL_URL, settings.COUNCIL_MAIL_FROM = SITE, mail_sender("", SITE)
        settings.COUNCIL_SMTP = mail_server(f"{start}127.0.0.1:{server.port}", SITE)

    owner.email = "owner@example.com"
    owner.save()
    return use


@pytest.fixture
def post(use):
    with smtp_server(auth_require_tls=False) as server:
        use(server)
        yield server


@pytest.fixture
def tls(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    return tls_context(tmp_path / "server.pem")


def test_a_mail_has_a_title_and_a_link(post, discussion, member):
    Mailbox.objects.create(user=member, address="member@example.com")
    polls.invite(discussion, [member])
    message_id = Delivery.objects.get().pk
    deliver()
    (mail,) = post.mails
    assert post.recipients == ["member@example.com"]
    assert mail["Subject"] == "owner asks for your view on “Pricing”"
    assert mail["Message-ID"] == f"<{message_id}@council.example.com>"
    assert f"{SITE}/d/{discussion.pk}/" in mail.get_content()
    assert "Quentin" not in mail.get_content()
    assert not Delivery.objects.exists()


@pytest.mark.parametrize(
    "title", ["Hi\r\nBcc: x@example.com", "=?utf-8?q?=0ABcc:_x?=", "قرار 決定 " * 20 + "<b>"]
)
def test_a_title_stays_text_in_the_subject(post, discussion, title):
    Discussion.objects.update(title=title)
    finish(discussion)
    deliver()
    assert post.mails[0]["Subject"] == f"The council has finished “{' '.join(title.split())}”"
    assert post.recipients == ["owner@example.com"]


def test_a_name_that_looks_encoded_stays_text(post, discussion, owner, member):
    Discussion.objects.update(title="")
    owner.first_name = "=?utf-8?q?The_boss?="
    owner.save()
    Mailbox.objects.create(user=member, address="member@example.com")
    polls.invite(discussion, [member])
    deliver()
    assert post.mails[0]["Subject"].startswith(owner.first_name)


@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_encryption_with_a_login(use, tls, discussion, scheme):
    implicit = {"ssl_context": tls, "auth_require_tls": False}
    options = implicit if scheme == "smtps" else {"tls_context": tls, "require_starttls": True}
    with smtp_server(auth_required=True, **options) as server:
        use(server, f"{scheme}://{LOGIN}")
        finish(discussion)
        deliver()
    assert (server.logins, len(server.mails)) == (["council"], 1)


def test_no_login_goes_to_a_server_with_an_unknown_certificate(use, tmp_path, discussion):
    with smtp_server(tls_context=tls_context(tmp_path / "unknown.pem")) as server:
        use(server, f"smtp+starttls://{LOGIN}")
        finish(discussion)
        deliver()
    assert server.logins == []
    assert "certificate" in Mailbox.objects.get().error


def test_a_refused_login_is_shown_and_retried_and_not_logged(
    post, use, discussion, owner, client, caplog
):
    use(post, "smtp://council:hunter2@")
    finish(discussion)
    deliver()
    client.force_login(owner)
    assert "refused the site&#x27;s login" in client.get(PAGE).text
    assert "hunter2" not in " ".join(r.message for r in caplog.records if r.name != "mail.log")
    use(post, f"smtp://{LOGIN}")
    deliver()
    assert (len(post.mails), Mailbox.objects.get().error) == (1, "")


def test_turning_it_off_also_stops_what_is_waiting(post, discussion, owner, client):
    finish(discussion)
    client.force_login(owner)
    client.post(PAGE, {"address": "owner@example.com"})
    finish(discussion)
    assert Delivery.objects.count() == 1
    deliver()
    assert (post.mails, Delivery.objects.count()) == ([], 0)


@pytest.mark.parametrize("address", ["", "a@example.com, b@example.com", "a@example.com\nBcc: b"])
def test_a_bad_address_is_refused(client, member, address):
    client.force_login(member)
    response = client.post(PAGE, {"address": address, "enabled": "on"})
    assert list(response.context["mail_form"].errors) == ["address"]


def test_a_login_needs_starttls_beyond_this_machine():
    server = mail_server(f"smtp://{LOGIN}mail.example.com", SITE)
    assert (server["use_tls"], server["port"], server["password"]) == (True, 587, PASSWORD)


@pytest.mark.parametrize(
    "url",
    ["mail:25", "http://mail", "smtp://", "smtp://u:hun/ter@mail", "smtp://u@mail", "smtp://m?a=1"],
)
def test_a_bad_url_is_explained_without_being_repeated(url):
    with pytest.raises(CouncilError, match="COUNCIL_SMTP_URL must look like") as raised:
        mail_server(url, SITE)
    assert "hun" not in str(raised.value)


def test_mail_needs_the_sites_address():
    with pytest.raises(CouncilError, match="needs COUNCIL_URL"):
        mail_server("smtp://mail.example.com", "")


@pytest.mark.parametrize("sender", ["council", "a@example.com, b@example.com", "A\n<a@b.com>"])
def test_a_bad_sender_is_explained(sender):
    with pytest.raises(CouncilError, match="COUNCIL_MAIL_FROM"):
        mail_sender(sender, SITE)
