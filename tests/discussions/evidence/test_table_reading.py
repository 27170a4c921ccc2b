"""One table, saved in many ways. These run DuckDB in the test's own process, for speed."""

from datetime import date
from decimal import Decimal

import duckdb
import pytest

from discussions.evidence.tables.cells import MACROS
from discussions.evidence.tables.loading import Loader

PLAIN = "name,amount\nAna,1234.5\nBo,-200.25\nCy,15000\n"
TOTAL = Decimal("16034.25")


@pytest.fixture
def load(tmp_path):
    def load(text, sql="SELECT count(*), sum(amount)", is_sheet=False):
        (tmp_path / "t.csv").write_text(text, "utf-8", newline="")
        with duckdb.connect(config={"threads": 1}) as database:
            database.execute(f"SET TimeZone = 'UTC'; {MACROS}")
            table = Loader(database, is_sheet=is_sheet).load(tmp_path / "t.csv")
            return database.sql(f"FROM records {sql}").fetchall(), " ".join(table["doubts"])

    return load


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", "\t"),
        "sep=|\n" + PLAIN.replace(",", "|"),
        "name;amount\nAna, Jo;1234,5\nBo, Li;-200,25\nCy, Al;15000,0\n",
        "name;amount\nAna;1.234,50 €\nBo;−200,25 €\nCy;15.000 €\n",
        "name;amount\nAna;1\u202f234,5\nBo;200,25-\nCy;15\xa0000\n",
        "name;amount\nAna;CHF 1'234.50\nBo;CHF -200.25\nCy;CHF １５０００\n",
        'name,amount\nAna,"$1,234.50"\nBo,($200.25)\nCy," $15,000 "\n',
        "amount\n1234,5\n-200,25\n15000\n",
        f"Sales in 2026\n\nMade by:,Jo\n{PLAIN}",
        ",Sales,\n,,\n,name,Amount ($)\n,Ana,1234.5\n,,\n,Bo,-200.25\n\n,Cy,15000\n",
        PLAIN.replace("Bo,", "name,amount\nBo,"),
        PLAIN + "Total,16034.25\n",
        PLAIN + ",16034.25\n",
        PLAIN + "合计,16034.25\n",
        PLAIN.replace("Ana", "Total,16034.25\nAna"),
        PLAIN.replace("Cy", "Total North,1034.25\nCy") + "Subtotal,15000\nGrand total,16034.25\n",
        PLAIN.replace("Bo", "Total Energies"),
        PLAIN.replace("Bo", "Total Energies") + "Total,16034.25\n",
        PLAIN.replace("name", ""),
        PLAIN.replace("Bo", '"Bo ""B""\nLi"').replace("Ana", '5" pipe').replace("Cy", "#3"),
    ],
)
def test_the_same_sum_without_a_doubt(load, text):
    assert load(text) == ([(3, TOTAL)], "")


@pytest.mark.parametrize(
    ("text", "total", "doubt"),
    [
        ('name,amount\na,"1,234"\nb,5\n', 1239, "1,234, whose mark could be a decimal or"),
        ("name;amount\na;1.234\nb;5\n", 1239, "was read with a decimal comma"),
        ("name;amount\na;1.5\nb;2,5\n", 4, "mixes decimal marks"),
        ("name,amount\na,$1\nb,€2\n", 3, "mixes currencies ($, €)"),
        ("name,amount\na,1\nb,about 9\nc,2\n", 3, "(amount_as_written keeps them): “about 9”"),
        (PLAIN + "Total,99\n", TOTAL, "Left out, but not the sum of the rows: “Total | 99”"),
        (PLAIN + "Average,5344.75\n", TOTAL, "“Average | 5344.75”"),
        ("name,amount\na,1\nb,2\nc,4\nYhteensä,7\n", 14, "may be totals that a sum counts twice"),
        ("name,amount\na,1\nb,2,500\nc,4\n", 7, "more cells than the header"),
        ('name,amount\na,1\n"b,2\nc,4\n', 1, "unclosed quotation mark"),
    ],
)
def test_a_doubt_is_named(load, text, total, doubt):
    rows, doubts = load(text, "SELECT sum(amount)")
    assert rows == [(total,)]
    assert doubt in doubts


def test_one_column_settles_the_decimal_mark_of_another(load):
    assert load("price;amount\n2,5;1.234\n3;1\n") == ([(2, 1235)], "")


def test_a_sheet_has_a_decimal_point(load):
    assert load("name,amount\na,1.234\n", is_sheet=True) == ([(1, Decimal("1.234"))], "")


def test_a_sheet_with_numbers_typed_as_text_casts_doubt_on_its_points(load):
    _, doubts = load('price,amount\n"2,5",1.200\n', is_sheet=True)
    assert "has 1.200, whose mark could be a decimal or a thousands separator" in doubts


def test_a_file_without_a_header_keeps_its_first_row(load):
    rows, doubts = load("a,1\nb,5\n", "SELECT sum(column2)")
    assert rows == [(6,)]
    assert "No header row" in doubts


def test_years_can_head_columns(load):
    assert load(",2025,2026\nNorth,1,2\nSouth,5,9\n", "SELECT sum(_2026)") == ([(11,)], "")


@pytest.mark.parametrize(
    ("values", "first"),
    [
        ("007 130", "007"),
        ("12345678901234567890123 1", "12345678901234567890123"),
        ("12.5% 3%", Decimal("0.125")),
        ("1.5E+3 2", 1500),
        ("1.2.10 1.3.11", "1.2.10"),
        ("2026-02-01 2026-12-31", date(2026, 2, 1)),
        ("01/02/2026 31/12/2026", date(2026, 2, 1)),
        ("02/01/26 12/31/26", date(2026, 2, 1)),
        ("01.02.2026 03.04.2026", date(2026, 2, 1)),
        ("1-Feb-26 31-Dec-26", date(2026, 2, 1)),
    ],
)
def test_values_keep_their_meaning(load, values, first):
    text = "name,value\n" + "".join(f"a,{value}\n" for value in values.split())
    assert load(text, "SELECT value LIMIT 1") == ([(first,)], "")


def test_dates_that_could_be_either_way_round_stay_text(load):
    rows, doubts = load("name,day\na,01/02/2026\nb,03/04/2026\n", "SELECT min(day)")
    assert rows == [("01/02/2026",)]
    assert "the day or the month could be first" in doubts


def test_headings_are_never_sql(load):
    text = '"a"" FROM x; --",Amount,amount,\n1,2,3,4\n'
    assert load(text, "SELECT a_from_x, amount, amount_2, column4")[0] == [(1, 2, 3, 4)]
