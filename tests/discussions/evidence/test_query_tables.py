import asyncio
import gc
import tempfile
import threading
from contextlib import ExitStack

import psutil
import pytest

from councillib.documents import memory
from councillib.documents.source import Sheet, Source
from councillib.providers.contract import ToolCall
from discussions.evidence.selection import Evidence
from discussions.evidence.tables import child, database, folders
from discussions.evidence.tools import Toolbox
from tests.website import website

SALES = Source("data/Q1 Sales.csv", "file", "name;amount\nAna;1.234\nBo;5\n", 0)
BOOK = Source("book.xlsx", "file", "…", 0, sheets=(Sheet("Totals", "name,rate\nAna,2\n"),))


@pytest.fixture(scope="module")
def evidence():
    return Evidence([SALES, BOOK])


def query(evidence, sql):
    box = Toolbox(evidence, links=(), allow_private=True)
    return asyncio.run(box.run(ToolCall("1", "query_tables", {"sql": sql})))


def test_files_and_sheets_are_tables_and_a_doubt_follows_the_result(evidence):
    sql = "SELECT name, amount * rate AS due FROM q1_sales JOIN totals USING (name);"
    outcome = query(evidence, sql)
    assert outcome.text.startswith("name,due\nAna,2468\nDoubt about q1_sales: Column amount has")
    assert outcome.query == sql


def test_the_person_is_told_the_doubts(evidence):
    (notice,) = evidence.database.notices()
    assert notice.startswith("data/Q1 Sales.csv: Column amount has 1.234")


def test_it_is_a_calculator_without_tables():
    assert query(Evidence([]), "SELECT 12*40*52").summary == "Queried “SELECT 12*40*52”: 24960"


def test_a_long_result_is_cut_between_rows_and_says_so(evidence):
    outcome = query(evidence, "SELECT repeat('x', 9999) FROM range(100000000000)")
    assert outcome.text.count("x…\n") == outcome.text.count("\n") - 1 > 0
    assert outcome.text.endswith("use LIMIT and OFFSET.]")


@pytest.mark.parametrize(
    "sql", ["DROP VIEW totals", "SELECT 1; COPY totals TO 'out.csv'", "FROM read_text('{file}')"]
)
def test_nothing_is_changed_and_no_file_is_read(evidence, tmp_path, sql):
    (tmp_path / "private.txt").write_text("private words")
    outcome = query(evidence, sql.format(file=tmp_path / "private.txt"))
    assert outcome.failed
    assert outcome.text.startswith(("Send one SELECT", "Permission Error"))


def test_the_network_is_out_of_reach(evidence):
    with website() as site:
        outcome = query(evidence, f"FROM read_csv('{site.page('/a.csv', b'a,b')}')")
    assert outcome.failed
    assert site.requests == []


def test_a_runaway_query_costs_only_the_call(evidence, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "QUERY_SECONDS", 1)
        assert "was stopped" in query(evidence, "SELECT sum(range) FROM range(1e15::BIGINT)").text
    assert query(evidence, "SELECT sum(rate) FROM totals").text == "sum(rate)\n2"


def test_memory_that_duckdb_does_not_count_is_limited_too(evidence):
    sql = "SELECT length(repeat(name, 300000000)) FROM totals"
    assert "was stopped" in query(evidence, sql).text


def test_a_table_that_cannot_be_loaded_costs_only_itself_and_no_copy_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    tables = database.Database([Source("wide.csv", "file", "a," * 600, 0), BOOK])
    assert tables.notices() == ["wide.csv cannot be queried: it has more than 500 columns."]
    assert tables.tables()[1].rows == 1
    del tables
    gc.collect()
    assert not list(tmp_path.glob("council-tables-*"))


def test_a_killed_process_leaves_no_tables_and_a_live_one_keeps_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    live, dead = folders.Folder(), tmp_path / "council-tables-dead"
    dead.mkdir()
    for folder in (live.path, dead):
        (folder / "sales.duckdb").write_text("private")
    folders.remove_abandoned()
    assert list(tmp_path.iterdir()) == [live.path]


def test_a_query_waits_for_the_memory_that_conversions_use(monkeypatch):
    started = threading.Event()
    monkeypatch.setattr(child, "run", lambda *job: started.set() or [{"problem": "No."}])
    asking = threading.Thread(target=query, args=(Evidence([]), "SELECT 1"))
    with memory.reserved(whole=True):
        asking.start()
        assert not started.wait(0.1)
    asking.join()
    assert started.is_set()


def workers():
    return [each for each in psutil.Process().children() if "tables.worker" in str(each.cmdline())]


def test_queries_share_a_child_until_the_tables_are_closed():
    own = Evidence([BOOK])
    query(own, "FROM totals")
    [first] = workers()
    query(own, "SELECT rate FROM totals")
    assert workers() == [first]
    own.database.close()
    assert workers() == []


def test_no_child_serves_two_discussions_and_only_one_waits():
    one, other = Evidence([]), Evidence([])
    query(one, "SELECT 1")
    [first] = workers()
    query(other, "SELECT 2")
    [second] = workers()
    assert second != first


def test_a_waiting_child_stays_while_a_share_of_memory_is_free():
    query(own := Evidence([]), "SELECT 1")
    with memory.reserved(whole=False):
        assert len(workers()) == 1
    own.database.close()


@pytest.mark.parametrize("wholes", [[True], [False, False]])
def test_a_waiting_child_leaves_when_all_the_memory_is_taken(wholes):
    query(own := Evidence([]), "SELECT 1")
    with ExitStack() as held:
        for whole in wholes:
            held.enter_context(memory.reserved(whole=whole))
        assert workers() == []
    assert not query(own, "SELECT 2").failed


def test_a_child_that_died_while_it_waited_costs_nothing(evidence):
    query(evidence, "SELECT 1")
    [waiting] = workers()
    waiting.kill()
    assert query(evidence, "SELECT sum(rate) FROM totals").text == "sum(rate)\n2"


def test_a_child_waits_only_for_a_while(monkeypatch):
    monkeypatch.setattr(child, "IDLE_SECONDS", 0.5)
    query(own := Evidence([]), "SELECT 1")
    assert psutil.wait_procs(workers(), timeout=20)[1] == []
    assert not query(own, "SELECT 2").failed
