import pytest

from councillib.errors import CouncilError
from councillib.text import decode, decode_with_encoding

FILES = ["{}", "---\r\nname: {}\r\n---\r\nYou are a critic.", "# {}\nAPI_KEY=abcDEF123_xyz\n"]
WESTERN = ["José", "Zoë", "Ångström", "São Paulo", "Größe", "“l’été” – Œuvre", "costs €5"]
OTHERS = ["£5", "批评家", "Критик", "ناقد", "😀", "coding: latin-1 é", "+/ é ~{ }"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_accented_files_are_read_exactly(encoding):
    for word in WESTERN if encoding == "cp1252" else WESTERN + OTHERS:
        for text in (file.format(word) for file in FILES):
            assert decode(text.encode(encoding), "a.md") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("city,cost\r\nŁódź,12\r\n", "cp1250"),
        ("Вы строгий критик, который ищет ошибки.", "cp1251"),
        ("Date,Description,Amount\r\n" + "01/02/2024,TESCO STORES,£12.50\r\n" * 40, "cp1252"),
        ("名前,住所\r\n佐藤,東京都\r\n", "cp932"),
        ("plain line\n" * 30_000 + "Größe", "cp1252"),
    ],
    ids=lambda value: value[:6],
)
def test_a_regional_encoding_is_read_and_named(text, encoding):
    decoded, name = decode_with_encoding(text.encode(encoding), "a.csv")
    assert decoded == text
    assert name


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_unicode_is_not_named(encoding):
    assert decode_with_encoding("plain".encode(encoding), "a.txt") == ("plain", "")


def test_other_bytes_are_refused():
    with pytest.raises(CouncilError, match="Save it as UTF-8"):
        decode(bytes(range(256)), "a.md")
