"""Setting a PDF page's words as text: prose in reading order, and tables in their columns."""

import re
from bisect import bisect_left, insort
from dataclasses import dataclass
from itertools import pairwise

from councillib.documents.converters import marks
from councillib.documents.converters.pdf_direction import in_reading_order, runs_leftwards
from councillib.documents.converters.pdf_words import RIGHT_TO_LEFT, SOFT_HYPHEN, Piece, Words

# Distances are in heights of a line.
_COLUMN_GAP = 1.1
_GAP_IN_A_TABLE = 0.45
_WORD_GAP = 0.13
_RAISED_BY = 0.15
_LOWERED_BY = 0.07
_PROSE_CHARACTERS = 25
_PROSE_LINES = 3
_WIDEST = 200
# Not before a row of a table, whose first cell is no continuation of the last.
_BROKEN_WORD = re.compile(rf"{SOFT_HYPHEN}\n *+(?=(?:\S++ {{0,3}}+)++$)", re.MULTILINE)


@dataclass(eq=False)
class _Line:
    """Cells are the stretches of a line that wide gaps set apart."""

    cells: list[Piece]
    bottom: float
    top: float
    # A form's field may lie over the rule that was printed for it.
    is_field: bool = False

    @property
    def middle(self) -> float:
        return (self.bottom + self.top) / 2


def page_text(words: Words, fields: list[Piece]) -> str:
    leftwards = runs_leftwards(words.text)
    lines = [_line(words, pieces, leftwards) for pieces in _on_one_line(words.pieces())]
    blocks = _blocks(lines)
    blocks += ([_Line([field], field.bottom, field.top, is_field=True)] for field in fields)
    rows = [row.cells for row in _rows(blocks)]
    rows = [
        [part for cell in row for part in cell.parts or [cell]] if is_near else row
        for row, is_near in zip(rows, _near_a_table(rows), strict=True)
    ]
    if leftwards:
        for cell in (cell for row in rows for cell in row):
            cell.left, cell.right = -cell.right, -cell.left
    text = _BROKEN_WORD.sub("", _typeset(rows)).replace(SOFT_HYPHEN, "-")
    if words.watermark:
        text += f"\n[Across the page: {' '.join(words.watermark)}]"
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _on_one_line(pieces: list[Piece]) -> list[list[Piece]]:
    lines: list[list[Piece]] = []
    bottom = top = 0.0
    for piece in pieces:
        shared = min(top, piece.top) - max(bottom, piece.bottom)
        height = piece.top - piece.bottom
        if lines and shared >= 0.45 * min(height, top - bottom):
            lines[-1].append(piece)
            # A raised figure does not move the line, but what follows a large initial does.
            if 0.45 < height / (top - bottom or 1) < 0.9:
                continue
        else:
            lines.append([piece])
        if height > 0:
            bottom, top = piece.bottom, piece.top
    return lines


def _line(words: Words, pieces: list[Piece], leftwards: bool) -> _Line:
    main = _main(pieces)
    has_leftward = bool(RIGHT_TO_LEFT.search("".join([piece.text for piece in pieces])))
    groups: list[list[Piece]] = [[]]
    ordered = sorted(pieces, key=lambda piece: piece.left + piece.right) if has_leftward else pieces
    edge = ordered[0].left
    for piece in ordered:
        gap = _COLUMN_GAP * main.height
        if groups[-1] and not groups[-1][0].left - gap <= piece.left <= edge + gap:
            groups.append([])
            edge = piece.right
        groups[-1].append(piece)
        edge = max(edge, piece.right)
    cells = []
    for group in groups:
        _mark_shifts(words, group)
        text = in_reading_order(group, leftwards) if has_leftward else _joined(group)
        right = max(piece.right for piece in group)
        parts = () if has_leftward else _parts(group, main)
        cells.append(Piece(text, group[0].left, main.bottom, right, main.top, parts=parts))
    return _Line(cells, main.bottom, main.top)


def _parts(pieces: list[Piece], main: Piece) -> tuple[Piece, ...]:
    """Split a stretch at gaps that prose may have too, such as those between close headings."""
    gap = _GAP_IN_A_TABLE * main.height
    cuts = [at for at in range(1, len(pieces)) if pieces[at].left - pieces[at - 1].right > gap]
    # Justified prose has wide gaps too, before words in lower case.
    if 2 * sum(pieces[at].text[0].islower() for at in cuts) >= len(cuts):
        return ()
    return tuple(
        Piece(
            _joined(pieces[at:end]), pieces[at].left, main.bottom, pieces[end - 1].right, main.top
        )
        for at, end in pairwise([0, *cuts, len(pieces)])
    )


def _main(pieces: list[Piece]) -> Piece:
    return max(pieces, key=lambda piece: min(len(piece.text), 3) * (piece.top - piece.bottom) ** 4)


def _mark_shifts(words: Words, pieces: list[Piece]) -> None:
    main = _main(pieces)
    for piece in pieces:
        uneven = abs(piece.bottom - main.bottom) > 0.3 and piece.height <= main.height + 0.3
        if uneven and not RIGHT_TO_LEFT.match(piece.text):
            rise = (words.baseline(piece) - words.baseline(main)) / (main.height or 1)
            if rise > _RAISED_BY or (rise < -_LOWERED_BY and piece.height < 0.95 * main.height):
                piece.text = marks.shifted(piece.text, raised=rise > 0)


def _joined(pieces: list[Piece]) -> str:
    parts = [pieces[0].text]
    for before, piece in pairwise(pieces):
        follows = before.index + len(before.text) == piece.index
        spaced = piece.after_space or (not follows and _apart(before, piece))
        parts.append(f" {piece.text}" if spaced else piece.text)
    return "".join(parts)


def _apart(before: Piece, piece: Piece) -> bool:
    return piece.left - before.right > _WORD_GAP * max(before.height, piece.height)


def _blocks(lines: list[_Line]) -> list[list[_Line]]:
    """Group lines that were drawn one below the other."""
    blocks = [[line] for line in lines[:1]]
    for before, line in pairwise(lines):
        if line.middle < before.middle and _overlap(before.cells, line.cells):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _rows(blocks: list[list[_Line]]) -> list[_Line]:
    """Move each cell that was drawn out of turn into its row. Columns of prose stay apart."""
    rows: list[_Line] = []
    by_height: list[_Line] = []
    for block in blocks:
        long = sum(len(line.cells[0].text) >= _PROSE_CHARACTERS for line in block)
        unplaced = len(rows)
        for line in block:
            if long < _PROSE_LINES and (row := _row_beside(line, by_height)):
                row.cells += line.cells
                # The lines of a tall cell that lie above its row stay above it.
                if rows[unplaced:] and (at := rows.index(row)) < unplaced:
                    rows[at:] = [*rows[unplaced:], *rows[at:unplaced]]
                unplaced = len(rows)
            else:
                rows.append(line)
                insort(by_height, line, key=lambda row: row.middle)
    return rows


def _row_beside(line: _Line, by_height: list[_Line]) -> _Line | None:
    at = bisect_left(by_height, line.middle, key=lambda row: row.middle)
    beside = [
        row
        for row in by_height[max(0, at - 3) : at + 3]
        if (line.bottom < row.middle < line.top or row.bottom < line.middle < row.top)
        and len(row.cells) < _WIDEST
        and (line.is_field or not _overlap(row.cells, line.cells))
    ]
    return min(beside, key=lambda row: abs(row.middle - line.middle), default=None)


def _overlap(cells: list[Piece], others: list[Piece]) -> bool:
    return any(
        one.left < other.right and other.left < one.right
        for one in cells[:_WIDEST]
        for other in others[:_WIDEST]
    )


def _near_a_table(rows: list[list[Piece]]) -> list[bool]:
    tabular = [len(row) > 1 for row in rows]
    return [any(tabular[max(0, number - 2) : number + 3]) for number in range(len(rows))]


def _typeset(rows: list[list[Piece]]) -> str:
    """Space cells out as the page does, so that a figure stands under its heading."""
    near = _near_a_table(rows)
    if not any(near):
        return "\n".join(row[0].text for row in rows)
    cells = [cell for row in rows for cell in row]
    margin = min(cell.left for cell in cells)
    widths = sum(cell.right - cell.left for cell in cells)
    # A little narrower than the average letter, so that few cells run into the next column.
    letter = 0.9 * widths / sum(len(cell.text) for cell in cells)
    letter = max(letter, (max(cell.left for cell in cells) - margin) / _WIDEST, 0.1)
    lines = []
    for row, spaced in zip(rows, near, strict=True):
        text = ""
        for cell in sorted(row, key=lambda cell: cell.left):
            column = round((cell.left - margin) / letter) if spaced else 0
            text = f"{text}  ".ljust(column) + cell.text if text else " " * column + cell.text
        lines.append(text)
    return "\n".join(lines)
