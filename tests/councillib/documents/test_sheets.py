from councillib.documents.places import cell_line, place_of
from tests.councillib.documents.reading import read, text_of
from tests.documents import opendocument, workbook

ROWS = (
    '<row r="2"><c r="B2" t="inlineStr"><is><t>Rent, net</t></is></c>'
    '<c r="C2"><v>4250.5</v></c></row>'
    '<row r="4" hidden="1"><c r="B4" s="2"><v>45323</v></c><c r="C4" s="1"><v>0.154</v></c></row>'
)


def test_rows_are_numbered_and_values_are_true():
    comment = '<comment ref="C2" authorId="0"><text><t>We agreed 700.</t></text></comment>'
    [source] = read("a.xlsx", workbook(ROWS, comments=comment)).sources
    assert source.text.splitlines() == [
        "[Sheet Costs]",
        "Row | B | C",
        "2 | Rent, net | 4250.5",
        "4 | 2024-02-01 | 15% [hidden row]",
        "- [Comment on C2 by Ann: We agreed 700.]",
    ]
    assert source.sheets[0].csv == ',,\n,"Rent, net",4250.5\n,,\n,2024-02-01,0.154\n'


def test_cells_have_lines():
    [source] = read("a.xlsx", workbook(ROWS)).sources
    cells = ["C4", "$b$2", "4", "C3", "D4"]
    assert [cell_line(source, "costs", cell) for cell in cells] == [4, 3, 4, None, None]
    assert cell_line(source, "Other", "C4") is None
    assert [place_of(source, line) for line in (1, 4)] == ["", "Costs!4"]


def test_a_formula_with_no_saved_value_is_marked():
    reading = read("a.xlsx", workbook(ROWS + '<row r="5"><c r="C5"><f>SUM(C2:C4)</f></c></row>'))
    assert (
        reading.sources[0].text.splitlines()[-1]
        == "5 |  | =SUM(C2:C4) [formula with no saved value]"
    )
    assert "Costs!C5" in reading.notices[0]


def test_a_zero_that_stands_in_for_a_result_is_not_believed():
    row = '<row r="1"><c r="A1"><f>2+2</f><v>0</v></c></row>'
    text = text_of("a.xlsx", workbook(row, settings='<calcPr fullCalcOnLoad="1"/>'))
    assert "=2+2 [formula with no saved value]" in text


def test_opendocument_reads_alike():
    cell = (
        '<table:table-cell office:value-type="currency" office:value="4250.456">'
        "<office:annotation><text:p>We agreed 700.</text:p></office:annotation>"
        "<text:p>4.250,46 €</text:p></table:table-cell>"
    )
    table = (
        '<table:table table:name="Costs">'
        '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
        f'<table:table-row table:visibility="collapse">{cell}</table:table-row></table:table>'
    )
    [source] = read("a.ods", opendocument("spreadsheet", table)).sources
    assert source.text.splitlines()[2:] == [
        "3 | 4.250,46 € [hidden row]",
        "- [Comment on A3: We agreed 700.]",
    ]
    assert source.sheets[0].csv.splitlines()[2] == "4250.456"


def test_a_half_is_rounded_up_as_the_spreadsheet_shows_it():
    rows = '<row r="1"><c r="A1" s="1"><v>0.145</v></c><c r="B1" s="1"><v>0.125</v></c></row>'
    assert text_of("a.xlsx", workbook(rows)).endswith("1 | 15% | 13%\n")
