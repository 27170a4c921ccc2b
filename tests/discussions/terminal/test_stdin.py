import os
import pty
import socket
import threading
from pathlib import Path

import pytest

from discussions.models import Attachment, Discussion
from discussions.terminal import stdin
from tests.discussions.terminal.test_discuss import discuss as discuss

pytestmark = pytest.mark.django_db

ASK = ("Safe to merge?", "-r", "1", "--councilors", "critic", "--no-summary")
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-URL = ''\n+URL = '{}/hook'\n"


@pytest.fixture
def read_from(discuss, monkeypatch):
    """Makes a descriptor standard input."""
    monkeypatch.setattr(stdin, "SECONDS_TO_BEGIN", 0.05)
    opened = []

    def read_from(descriptor):
        opened.append(os.fdopen(descriptor))
        monkeypatch.setattr("sys.stdin", opened[-1])

    yield read_from
    for file in opened:
        file.close()


@pytest.fixture
def pipe(read_from):
    reader, writer = os.pipe()
    read_from(reader)
    with os.fdopen(writer, "wb", buffering=0) as file:
        yield file


def send(pipe, text):
    pipe.write(text.encode())
    pipe.close()


def test_a_piped_diff_is_a_source_whose_links_are_not_fetched(discuss, pipe, loopback, dead_url):
    send(pipe, DIFF.format(dead_url))
    status, _, errors = discuss(*ASK, "--quiet")
    assert status == 0
    assert "Attaching standard input" in errors
    assert Attachment.objects.get().name == "stdin"
    assert any("/hook" in call.system + call.prompt for call in loopback.calls)
    assert Discussion.objects.get().notices == []


def test_nor_are_those_of_a_diff_that_is_the_topic(discuss, pipe, dead_url):
    send(pipe, DIFF.format(dead_url))
    assert discuss("-", *ASK[1:])[0] == 0
    assert Discussion.objects.get().notices == []
    assert not Attachment.objects.exists()


def test_a_redirected_file_is_a_source(discuss, read_from):
    Path("plan.txt").write_text("Ship.")
    read_from(os.open("plan.txt", os.O_RDONLY))
    discuss(*ASK)
    assert Attachment.objects.get().content.text == "Ship."


@pytest.mark.parametrize(("closed", "said"), [(False, "`--attach -` waits"), (True, "was empty")])
def test_a_pipe_with_nothing_in_it_is_mentioned(discuss, pipe, closed, said):
    if closed:
        pipe.close()
    status, _, errors = discuss(*ASK)
    assert status == 0
    assert said in errors
    assert not Attachment.objects.exists()


@pytest.mark.parametrize("kind", ["socket", "terminal", "null"])
def test_other_inputs_are_left_alone(discuss, read_from, kind):
    ours, theirs = {
        "socket": lambda: [end.detach() for end in socket.socketpair()],
        "terminal": pty.openpty,
        "null": lambda: [os.open(os.devnull, os.O_RDWR) for _ in range(2)],
    }[kind]()
    os.write(ours, b"Not for the council.\n")
    read_from(theirs)
    assert discuss(*ASK)[::2] == (0, "")
    assert not Attachment.objects.exists()
    os.close(ours)


def test_attach_dash_waits_for_a_slow_producer(discuss, pipe):
    threading.Timer(0.3, send, [pipe, "Late."]).start()
    discuss(*ASK, "--attach", "-")
    assert Attachment.objects.get().content.text == "Late."


def test_a_shells_process_substitution_is_read(discuss):
    reader, writer = os.pipe()
    send(os.fdopen(writer, "wb"), "Substituted.")
    discuss(*ASK, "--attach", f"/dev/fd/{reader}")
    os.close(reader)
    assert Attachment.objects.get().content.text == "Substituted."


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [("SECONDS_TO_END", 0.05, "had not ended"), ("MAX_UPLOAD_BYTES", 4, "larger than the limit")],
)
def test_input_that_does_not_end_starts_nothing(discuss, pipe, monkeypatch, limit, value, said):
    monkeypatch.setattr(stdin, limit, value)
    pipe.write(b"Half of a ")
    assert said in discuss(*ASK)[2]
    assert not Discussion.objects.exists()


def test_it_cannot_be_both_the_topic_and_an_attachment(discuss, pipe):
    assert "both" in discuss("-", "--attach", "-")[2]


def test_a_resume_leaves_it_unread(discuss, pipe):
    discuss(*ASK)
    send(pipe, "For the next command.")
    assert discuss("--resume", "last")[0] == 0
    assert stdin.stream().read() == b"For the next command."
