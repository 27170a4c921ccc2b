"""A PDF page's words, with the places where they are drawn."""

import ctypes
import math
import re
import statistics
from dataclasses import dataclass
from itertools import islice

import pypdfium2
from pypdfium2 import raw

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# PDFium's mark for the hyphen of a word that goes on in the next line.
SOFT_HYPHEN = "\ufffe"

_WORD = re.compile(rf"[^\s{SOFT_HYPHEN}]+{SOFT_HYPHEN}?|{SOFT_HYPHEN}")
_STAND_INS = {0: "\ufffd", 2: SOFT_HYPHEN}
# In points.
_SAME = 0.3
_SAMPLES = 15
_SPACES = 50


@dataclass(slots=True)
class Piece:
    """Characters of one size on one baseline. The page is turned so that its text is upright."""

    text: str
    left: float
    bottom: float
    right: float
    top: float
    # The places among the page's characters of its own first one, and of its word's.
    index: int = -1
    word: int = -1
    after_space: bool = False
    # The cells that it would be, if it turned out to lie in a table.
    parts: "tuple[Piece, ...]" = ()

    @property
    def height(self) -> float:
        return self.top - self.bottom


class Words:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.textpage = page.get_textpage()
        self._handle = self.textpage.raw
        # Words across the page, which would land in whichever rows they cross. `pieces` fills it.
        self.watermark: list[str] = []
        self._box = raw.FS_RECTF()
        count = self.textpage.count_chars()
        self.text: str = self.textpage.get_text_range()
        if len(self.text) != count:
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self.text = "".join(_STAND_INS.get(code) or chr(min(code, 0x10FFFF)) for code in codes)
        spread = range(0, count, count // _SAMPLES + 1)
        self._samples = [index for index in spread if not self.text[index].isspace()]
        self._turns = statistics.mode([*map(self._turns_at, self._samples), 0])

    @property
    def garbled(self) -> bool:
        """Whether the fonts fail to say which letters their shapes are."""
        errors = sum(raw.FPDFText_HasUnicodeMapError(self._handle, n) == 1 for n in self._samples)
        # Some programs call a shape a space. If every space has ink, that is only the font's way.
        spaces = [space.start() for space in islice(re.finditer(" ", self.text), _SPACES)]
        inked = sum(
            top - bottom > 1 for _, bottom, _, top in map(self.textpage.get_charbox, spaces)
        )
        return 3 * errors > len(self._samples) or 2 <= inked < 0.7 * len(spaces)

    def pieces(self) -> list[Piece]:
        """List the words in the order of drawing. Only an uneven one is read letter by letter."""
        pieces = []
        height = 0.0
        by_letter = bool(RIGHT_TO_LEFT.search(self.text))
        for word in _WORD.finditer(self.text):
            start, end = word.span()
            piece, last = self._letter(start), self._letter(end - 1)
            piece.after_space = self.text[start - 1 : start] == " "
            if abs(piece.height - height) > _SAME and self._is_diagonal(start):
                self.watermark.append(word[0])
                continue
            height = piece.height
            if by_letter and RIGHT_TO_LEFT.search(word[0]):
                pieces += self._letters(start, end)
            elif (_level(piece, last) and self._is_one_run(word)) or self._turns_at(
                start
            ) != self._turns:
                piece.text, piece.right = word[0], max(piece.right, last.right)
                pieces.append(piece)
            else:
                pieces += self._split(piece, end)
        return pieces

    def baseline(self, piece: Piece) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._handle, piece.index, x, y)
        return self.placed("", x.value, y.value, x.value, y.value).bottom

    def placed(self, text: str, left: float, bottom: float, right: float, top: float) -> Piece:
        for _ in range(self._turns):
            left, bottom, right, top = -top, left, -bottom, right
        return Piece(text, left, bottom, right, top)

    def _letter(self, index: int) -> Piece:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, index, box)
        piece = self.placed(self.text[index], box.left, box.bottom, box.right, box.top)
        piece.index = piece.word = index
        return piece

    def _letters(self, start: int, end: int) -> list[Piece]:
        """List a word's letters from left to right, whichever way PDFium has turned it."""
        letters = [self._letter(index) for index in range(start, end)]
        for letter in letters:
            letter.word = start
        # The letters of a ligature share one place, and are turned along with their word.
        if letters[0].left < letters[-1].left:
            letters.reverse()
        return sorted(letters, key=lambda letter: letter.left + letter.right)

    def _split(self, first: Piece, end: int) -> list[Piece]:
        pieces = [first]
        for letter in map(self._letter, range(first.index + 1, end)):
            if _level(pieces[-1], letter):
                pieces[-1].text += letter.text
                pieces[-1].right = max(pieces[-1].right, letter.right)
            else:
                pieces.append(letter)
        return pieces

    def _is_one_run(self, word: re.Match[str]) -> bool:
        # A raised figure may lie in the middle of a word, as in "H2O" or "5m2,".
        return word[0].isalpha() or (
            raw.FPDFText_CountRects(self._handle, word.start(), len(word[0])) == 1
        )

    def _is_diagonal(self, index: int) -> bool:
        # Italics that are made by leaning the letters reach about 20 degrees.
        return abs(math.sin(2 * raw.FPDFText_GetCharAngle(self._handle, index))) > 0.8

    def _turns_at(self, index: int) -> int:
        return int(round(raw.FPDFText_GetCharAngle(self._handle, index) / (math.pi / 2)) % 4)


def _level(one: Piece, other: Piece) -> bool:
    return abs(one.bottom - other.bottom) < _SAME and abs(one.top - other.top) < _SAME
