"""The most memory that one member can make a server and its children take, on default limits."""

import asyncio
import io
import os
import threading
import time
import zipfile
from contextlib import suppress

import aiohttp
import psutil
from PIL import Image

from tests import documents
from tests.benchmarks.harness import provider, report, stored, write_councilors
from tests.benchmarks.visitor import command, panel
from tests.loopback import Answer
from tests.site import Site

MB = 1_000_000
SEATS, RUNS = 12, 3
HUNGRY = "SELECT length(repeat(range::VARCHAR, 300000000)) FROM range(9)"


def sources(run, images):
    """Thirty megabytes of text by weight, at two bytes a character, and noisy images."""
    line = f"run {run} paid the rent of 4250 to account {{}} in time\n"
    text = "“" + "".join(map(line.format, range(430_000)))
    table = "id,amount\n" + "".join(f"{n},{run}.5\n" for n in range(60_000))
    files = {"log.txt": text[:21_800_000].encode(), "sums.csv": table.encode()}
    for number in range(images):
        noise = Image.frombytes("RGB", (730, 730), os.urandom(730 * 730 * 3))
        noise.save(file := io.BytesIO(), "JPEG", quality=85)
        files[f"{number}.jpg"] = file.getvalue()
    return files


def oversized():
    """Uploads that take all the memory that they may."""
    word = documents.docx("</w:t></w:r></w:p><w:p><w:r><w:t>".join(["word"] * 1_200_000))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (original := zipfile.ZipFile(io.BytesIO(word))).namelist():
            archive.writestr(name, original.read(name))
    wide = "“".encode() + b"a b\n" * 7_400_000
    return [{"a.docx": packed.getvalue()}, {"a.txt": wide}, {"a.txt": b"a" * 99 * MB}] * 2


def script(call):
    if "query_tables" in call.tools and not call.tool_results:
        sql = HUNGRY if call.number % 12 == 0 else "SELECT sum(amount) FROM sums"
        tools = [("query_tables", {"sql": sql}), ("read_file", {"path": "log.txt"})]
        return Answer(tool_calls=tools, hold=True, delay=1)
    return Answer('log.txt:9 says "these words are nowhere in the log".', delay=1)


async def load(site, loopback, token, images):
    async def start(files):
        form = aiohttp.FormData({"topic": "Was the rent paid?", "mode": "debate", "rounds": "1"})
        form.add_field("councilors", ",".join(panel("anthropic", SEATS)))
        for name, data in files.items():
            form.add_field("files", io.BytesIO(data), filename=name)
        async with session.post("/api/v1/discussions", data=form) as response:
            return await response.json()

    async def read(discussion):
        async with session.get(f"/d/{discussion}/source/?name=log.txt&from=200000") as response:
            assert response.status == 200

    headers = {"Authorization": f"Bearer {token}", "Cookie": f"council_session={site.cookie}"}
    forever = aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(site.url, headers=headers, timeout=forever) as session:
        started = await asyncio.gather(*(start(sources(run, images)) for run in range(RUNS)))
        assert all("id" in each for each in started), started
        # The first answers were held, so that all the runs are at their fullest together.
        loopback.release()
        await asyncio.gather(*map(start, oversized()), *(read(each["id"]) for each in started * 3))


def statuses(site):
    return {status for (status,) in stored(site.home, "SELECT status FROM discussions_discussion")}


def watch(process, peaks, done):
    """Keeps the highest sums of resident memory."""
    while not done.wait(0.02):
        with suppress(psutil.Error):
            # Until it runs a command of its own, a child is the server's memory seen again.
            children = [each for each in process.children() if each.cmdline() != process.cmdline()]
            sizes = [each.memory_info().rss for each in (process, *children)]
            peaks["server"] = max(peaks["server"], sizes[0])
            peaks["all"] = max(peaks["all"], sum(sizes))


def run(folder):
    for images in (0, 20):
        print(
            f" {RUNS} runs of {SEATS} seats with {images} images, six more uploads and nine readers"
        )
        measure(folder / str(images), images)


def measure(folder, images):
    with provider(0) as loopback, Site(folder / "home", loopback.environment("anthropic")) as site:
        site.cookie = site.sessions("owner", "member")["member"]
        command(site, "councilor", "add", write_councilors(folder / "anthropic", SEATS))
        token = command(site, "token", "create", "member")
        done = threading.Event()
        loopback.script = script
        process, peaks = psutil.Process(site.process.pid), {"server": 0, "all": 0}
        report("The server at rest", process.memory_info().rss // MB, "MB")
        threading.Thread(target=watch, args=(process, peaks, done), daemon=True).start()
        asyncio.run(load(site, loopback, token, images))
        while statuses(site) & {"queued", "running"}:
            time.sleep(1)
        done.set()
        assert statuses(site) == {"complete"}, site.log
        report("The server's peak", peaks["server"] // MB, "MB")
        report("The peak with its children", peaks["all"] // MB, "MB", most=1_000)
        report("The server afterwards", process.memory_info().rss // MB, "MB")
