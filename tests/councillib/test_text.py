import pytest

from councillib.errors import CouncilError
from councillib.text import decode

FILES = ["{}", "---\r\nname: {}\r\n---\r\nYou are a critic.", "# {}\nAPI_KEY=abcDEF123_xyz\n"]
WESTERN = ["José", "Zoë", "Ångström", "São Paulo", "Größe", "“l’été” – Œuvre", "costs €5"]
OTHERS = ["£5", "批评家", "Критик", "ناقد", "😀", "coding: latin-1 é", "+/ é ~{ }"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_accented_files_are_read_exactly(encoding):
    for word in WESTERN if encoding == "cp1252" else WESTERN + OTHERS:
        for text in (file.format(word) for file in FILES):
            assert decode(text.encode(encoding), "a.md") == text


@pytest.mark.parametrize(
    "data", [bytes(range(256)), "Вы строгий критик, который ищет ошибки.".encode("cp1251")]
)
def test_other_bytes_are_refused_and_not_garbled(data):
    with pytest.raises(CouncilError, match="Save it as UTF-8"):
        decode(data, "a.md")
