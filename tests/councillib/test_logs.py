import logging

import pytest

from councillib.logs import RedactingFormatter, keep_secret, redact

SECRET = "Zq81mVt0aLp3Xw7Rk2Yd"


@pytest.mark.parametrize(
    "text",
    [
        f"refused sk-ant-api03-{SECRET}",
        f"AIza{SECRET}",
        f"gsk_{SECRET}",
        f"connecting with password={SECRET} failed",
        f"Authorization: Bearer {SECRET}",
        f"{{'authorization': 'Basic {SECRET}'}}",
        f"{{'x-api-key': '{SECRET}'}}",
        f"GET /v1/models?alt=sse&key={SECRET}",
        f"git clone https://someone:p@{SECRET}@example.com/a.git",
    ],
)
def test_key_shaped_text_is_hidden(text):
    assert SECRET not in redact(text)


def test_ordinary_text_is_left_alone():
    text = "The bearer of task-management-is-hard-work wrote to a@example.com: no API key: set one"
    assert redact(text) == text


def test_known_keys_of_any_shape_leave_messages_and_tracebacks(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "an-odd-environment-key")
    error = ValueError(f"bad {keep_secret('an-odd-saved-key')}")
    record = logging.makeLogRecord(
        {
            "msg": "with %s",
            "args": ("an-odd-environment-key",),
            "exc_info": (ValueError, error, None),
        }
    )
    assert RedactingFormatter().format(record) == "with [hidden]\nValueError: bad [hidden]"
