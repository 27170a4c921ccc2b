"""Whole commands over large libraries, histories and sources. Medians of five."""

from tests.benchmarks.harness import Home, provider, report, write_councilors
from tests.benchmarks.stock import COMMON, RARE
from tests.documents import long_pdf
from tests.site import ADDRESSES

ONE_TURN = ("discuss", "What is the risk?", "--councilors", "critic", "-r", 1, "--no-summary")


def run(folder):
    with provider(0) as loopback:
        variables = dict.fromkeys(ADDRESSES, loopback.url) | loopback.environment("anthropic")
        for count in (500, 5_000):
            library(Home(folder / f"library-{count}", variables), count)
        for count in (10_000, 100_000):
            history(Home(folder / f"history-{count}", variables), count)
        sources(Home(folder / "sources", variables))


def library(home, count):
    added = home.time("councilor", "add", write_councilors(home.folder / "many", count))
    report(f"councilor add, {count:,} councilors (one run)", added)
    report(f"list, {count:,} councilors", home.median("list"), most=0.6 if count == 500 else None)


def history(home, count):
    home.python("-m", "tests.benchmarks.stock", count)
    most = 0.6 if count == 10_000 else None
    report(f"history, {count:,} discussions", home.median("history"), most=most)
    report("  --search, a word in all of them", home.median("history", "--search", COMMON))
    report("  --search, a word in one", home.median("history", "--search", RARE))


def sources(home):
    report("list, on a new home (one run)", home.first_use)
    plain = home.median(*ONE_TURN, runs=3)
    report("discuss, one instant turn (median of three, as below)", plain)

    def extra(*arguments):
        return home.median(*ONE_TURN, *arguments, runs=3) - plain

    (home.folder / "long.pdf").write_bytes(long_pdf())
    report("  more with a 500-page PDF", extra("--attach", "long.pdf"), most=5)
    book = write_councilors(home.folder / "book", 1, prompt="Words of a long book. " * 95_000)
    report("  more with a second seat whose ABOUT.md is 2 MB", extra("--council", book))
    for count in (2_000, 20_000):
        repository = write_repository(home.folder / f"repository-{count}", count)
        report(
            f"  more with a repository of {count:,} files of 3 kB", extra("--attach", repository)
        )


def write_repository(folder, count):
    for number in range(count):
        path = folder / f"package{number // 100}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "".join(
                f"def step_{number}_{n}(risk):\n    return risk * {n} + {number}  # scaled\n"
                for n in range(50)
            )
        )
    return folder
