import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from councillib.documents import conversion, limits
from councillib.documents.limits import check_limits
from councillib.documents.source import ReadResult, Source, merge
from councillib.errors import CouncilError
from councillib.providers.contract import Image
from tests import documents
from tests.councillib.documents.reading import names_in, read


def image(name):
    return Source(name, "image", "", 1, Image("image/png", name.encode()))


def test_conversions_are_bounded_across_requests(monkeypatch):
    running, totals = [], []

    def run_out_of_memory(command, **options):
        allowed = int(command[-4])
        running.append(allowed)
        totals.append(sum(running))
        time.sleep(0.02)
        running.remove(allowed)
        return subprocess.CompletedProcess(command, 1, stderr=b"")

    monkeypatch.setattr(conversion.subprocess, "run", run_out_of_memory)
    with ThreadPoolExecutor(6) as pool:
        requests = [pool.submit(read, "a.docx", documents.docx("a")) for _ in range(6)]
    assert all("too large" in str(request.exception()) for request in requests)
    assert max(totals) == limits.WORKING_MEMORY_BYTES


def test_a_word_file_that_unpacks_too_far_is_refused():
    with pytest.raises(CouncilError, match="too large or complex"):
        read("a.docx", documents.docx("a" * limits.MAX_PART_BYTES))


def test_archives_within_archives_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 15_000)
    inner = documents.archive({"a.txt": "a" * 10_000})
    with pytest.raises(CouncilError, match="more than the limit"):
        read("a.zip", documents.archive({"b.zip": inner, "c.zip": inner}))


def test_archives_nest_only_so_deep(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NESTING", 1)
    inner = documents.archive({"a.txt": "a"})
    [notice] = read("a.zip", documents.archive({"b.txt": "b", "c.zip": inner})).notices
    assert notice.startswith("a.zip/c.zip lies in too many archives")


def test_converted_text_counts_against_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_TEXT", 5)
    with pytest.raises(CouncilError, match="MB of text"):
        read("a.docx", documents.docx("Too many letters"))


@pytest.mark.parametrize("limit", ["MAX_IMAGES", "MAX_FILES", "MAX_UPLOAD_TEXT"])
def test_a_whole_list_is_checked(monkeypatch, limit):
    sources = [image("a.png"), Source("a.txt", "file", "a", 1)]
    check_limits(sources)
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(CouncilError, match="more than the limit"):
        check_limits(sources)


def test_pages_give_way_to_attached_images(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 2)
    pages = ReadResult([image("a.pdf page 1"), image("a.pdf page 2")])
    whole = merge(pages, ReadResult([image("b.png")]))
    assert names_in(whole) == ["a.pdf page 1", "b.png"]
    assert whole.notices == ["Left out pictures past the limit of images: a.pdf page 2."]


@pytest.mark.parametrize(
    ("text", "weight"), [("abcd", 4), ("abcé", 5), ("中文", 6), ("abcdefgh😀", 24)]
)
def test_text_is_weighed_by_its_bytes_or_its_memory(text, weight):
    assert limits.weight_of(text) == weight


def test_a_text_with_emoji_counts_for_more(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_TEXT", 150)
    assert read("a.txt", b"a" * 100).sources
    with pytest.raises(CouncilError, match="emoji counts for more"):
        read("a.txt", b"a" * 100 + "😀".encode())


@pytest.mark.parametrize("first", [1, 2, 1_111, 5_000, 5_001, 9_999])
def test_lines_are_found_without_splitting_the_text(first):
    lines = [f"line {number}" * (number % 3) for number in range(5_000)]
    source = Source("a.txt", "file", "\n".join(lines) + "\n", 0)
    assert list(source.lines_from(first)) == lines[first - 1 :]
