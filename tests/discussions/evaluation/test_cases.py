import pytest

from councillib.errors import CouncilError
from discussions.evaluation.cases import read_cases

CSV = 'question,answer\n"Café, how many?",3.5\n'
JSONL = '{"question": "Café, how many?", "answer": 3.5}\n'


@pytest.mark.parametrize(
    "data",
    [
        JSONL.encode("utf-8-sig"),
        f"\r\n{JSONL}\r\n".encode("utf-16"),
        f"[\n{JSONL}]".encode(),
        CSV.replace("\n", "\r\n").encode("cp1252"),
        CSV.replace("\n", "\r").encode(),
        "sep=;\nQuestion ;ANSWER;;\n;;\nCafé, how many?;3,5;;\n".encode("utf-8-sig"),
        "Our set\n\nid\tanswer\tquestion\n1\t3.5\tCafé, how many?\n".encode(),
    ],
)
def test_files_read_as_people_save_them(data):
    [case] = read_cases(data, "q.txt")
    assert (case.question, case.expected) == ("Café, how many?", "3.5")


@pytest.mark.parametrize(
    ("row", "expected", "options"),
    [
        ("Wait,hire|wait", "wait", ("hire", "wait")),
        ('B,"hire, wait"', "wait", ("hire", "wait")),
        ('2000,"1,000; 2,000"', "2,000", ("1,000", "2,000")),
        ('2,"[1, 2]"', "2", ("1", "2")),
        ("5 miles,5 m|5 miles", "5 miles", ("5 m", "5 miles")),
        ("Yes,", "yes", ("yes", "no")),
        ("0,", "0", ()),
    ],
)
def test_options(row, expected, options):
    [case] = read_cases(f"question,answer,options\nWhich?,{row}".encode(), "q.csv")
    assert (case.expected, case.options) == (expected, options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no questions"),
        ("question,answer\n", "holds no questions"),
        ("PK\x03\x04", "Save the questions as CSV"),
        ("prompt,target\na,b", "line 1: no row names the columns"),
        ("question,answer\nOne, two?,3", "line 2: this row has more cells"),
        ('question,answer\n"a\nb",1\n"c,2\nd,3', "line 4: this row cannot be read"),
        ("question;answer\nHow many?;1.250", "line 2: .* could be 1250 or 1.2500"),
        ("question,answer,options\nWhich?,x,a|b", "line 2: the answer 'x' is not among"),
        ("question,answer,options\nWhich?,a,a", "line 2: Give 2 to"),
        (f'{JSONL}\n{{"question": "a"}}', "line 3: `answer` is missing"),
        (f'{JSONL}{{"question": "a", ', "line 2: this is not a JSON object"),
        ('{"question": "a", "answer": [1]}', "line 1: `answer` holds something"),
        ('{"question": "a", "answer": "So 4.\\n#### 4"}', "line 1: `answer` is too long"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message):
    with pytest.raises(CouncilError, match=message):
        read_cases(text.encode(), "q.csv")
