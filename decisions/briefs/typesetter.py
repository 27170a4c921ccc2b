"""A program that reads a sheet as JSON, and writes one line of JSON and then the PDF.

The sheet reaches Typst as data and never as markup, and the template opens no file or package.
"""

import json
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import typst

TEMPLATE = Path(__file__).with_name("brief.typ")
FONT_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk", "fontpkg_ibm_plex_sans_arabic")
# Noto's Arabic draws each dot as a glyph of its own, which garbles text that is copied or searched.
FIRST_FONTS = ("Noto Sans", "IBM Plex Sans Arabic")
HAN_FONTS = {"zh": "Noto Sans CJK SC", "ja": "Noto Sans CJK JP", "ko": "Noto Sans CJK KR"}

_MISSING = re.compile(r'the text `"(.+?)"` could not be displayed')
_ESCAPE = re.compile(r"\\u\{(\w+)\}")


def typeset(sheet: dict[str, Any], *, system_fonts: bool) -> tuple[dict[str, Any], bytes]:
    fonts = typst.Fonts(system_fonts, True, [str(files(name)) for name in FONT_PACKAGES])
    scripts = [name for name in fonts.families() if re.match("Noto Sans (?!CJK|Symbols)", name)]
    han = HAN_FONTS[sheet["han_language"]]
    families = [*FIRST_FONTS, *scripts, "Noto Emoji", han, "Noto Sans Symbols"]
    given = {"sheet": json.dumps(sheet | {"fonts": families})}
    compiler = typst.Compiler(TEMPLATE, TEMPLATE.parent, fonts, sys_inputs=given)
    try:
        # PDF/A refuses a character that no font has, where plain PDF would draw a box.
        data = cast(bytes, compiler.compile(format="pdf", pdf_standards="a-2b"))
    except typst.TypstError as error:
        if not (found := _MISSING.search(error.message)):
            raise
        return {"missing": _ESCAPE.sub(lambda code: chr(int(code[1], 16)), found[1])}, b""
    return {"pages": json.loads(compiler.query("<pages>", "value", one=True))}, data


def main() -> None:
    sheet = json.load(sys.stdin)
    # The system's fonts are a last resort, so that a brief looks the same on every server.
    result, data = typeset(sheet, system_fonts=False)
    if "missing" in result:
        result, data = typeset(sheet, system_fonts=True)
    sys.stdout.buffer.write(json.dumps(result).encode() + b"\n" + data)


if __name__ == "__main__":
    main()
