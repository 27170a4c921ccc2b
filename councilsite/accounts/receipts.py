"""Keeps a form's response where only the browser that sent the form can read it."""

import base64
import json
import time
import zlib
from datetime import timedelta

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from councillib.db import release_connection
from councilsite.accounts.digests import digest
from councilsite.accounts.models import Submission

KEPT_FOR = timedelta(hours=1)
WAIT_SECONDS = 60.0


class Receipt:
    """The record of one submission.

    A response may hold a new token or a typed key. It is encrypted under the browser's cookies,
    one of which the server never stores, so neither the database nor a later visitor can read it.
    """

    def __init__(self, request: HttpRequest, name: str) -> None:
        self.name = name
        cookies = (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)
        material = ascii([name, *map(request.COOKIES.get, cookies)])
        secret = salted_hmac(__name__, material, algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(secret))
        self._digest = digest(secret.hex())
        self._row = Submission.objects.filter(pk=self._digest)

    def claim(self) -> bool:
        """Record the submission. Of several requests that try at once, one gets True."""
        try:
            with transaction.atomic():
                Submission.objects.filter(sent_at__lt=timezone.now() - KEPT_FOR).delete()
                Submission.objects.create(digest=self._digest)
        except IntegrityError:
            return False
        return True

    def wait(self) -> bool:
        """Wait for whoever claimed it to keep a response or give up, and say whether they did."""
        deadline = time.monotonic() + WAIT_SECONDS
        while self._row.filter(response=None).exists():
            if time.monotonic() > deadline:
                return False
            release_connection()
            time.sleep(0.1)
        return True

    def release(self) -> None:
        self._row.delete()

    def keep(self, response: HttpResponse) -> None:
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        head = json.dumps([response.status_code, dict(response.headers), cookies]).encode()
        self._row.update(
            response=self._cipher.encrypt(zlib.compress(head + b"\n" + response.content, 1))
        )

    def response(self) -> HttpResponse | None:
        recent = self._row.filter(sent_at__gte=timezone.now() - KEPT_FOR)
        stored = recent.values_list("response", flat=True).first()
        if stored is None:
            return None
        head, _, content = zlib.decompress(self._cipher.decrypt(bytes(stored))).partition(b"\n")
        status, headers, cookies = json.loads(head)
        response = HttpResponse(content, status=status, headers=headers)
        for cookie in cookies:
            response.cookies.load(cookie)
        return response
