"""Tab-separated text and CSV."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from components.corpus.formats import wordfast
from components.corpus.formats.header import Cells, find_header, is_blank, opening
from components.corpus.formats.reading import Reading, Row
from components.corpus.formats.table import table_rows
from components.corpus.streams import MAX_LINE_CHARACTERS
from model.errors import InputError

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}  # The likeliest to be in the text comes last.
LINES_JUDGED = 2_000
_QUOTED = r'"(?:[^"]|"")*+"'
_SPREADSHEET_FIELD = re.compile(rf'({_QUOTED}|[^"\t\n]*)([\t\n])')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


def read_tsv(reading: Reading) -> Iterator[Row]:
    if wordfast.HEADER.match(reading.stream.head(reading.encoding)):
        return wordfast.read_wordfast(reading)
    return table_rows(reading, str(reading.stream), _tab_separated(reading), "tab")


def read_csv(reading: Reading) -> Iterator[Row]:
    name, lines = str(reading.stream), reading.stream.table_lines(reading.encoding)
    sample, start = list(itertools.islice(lines, LINES_JUDGED)), 1
    if sample and (hint := re.fullmatch(r'"?sep=([\t;|,])"?', sample[0].strip(" "))):  # A hint for Excel.
        separator, sample, start = hint[1], sample[1:], 2
    elif (separator := max(SEPARATORS, key=lambda candidate: _fit(reading, sample, candidate))) == "\t":
        return read_tsv(reading)
    cells = _quoted(name, itertools.chain(sample, lines), separator, start)
    return table_rows(reading, name, cells, SEPARATORS[separator])


def _fit(reading: Reading, sample: list[str], separator: str) -> tuple[bool, float]:
    """Rates a separator: returns whether it gives a header, and how many lines it puts in rows of one width."""
    rows: list[Cells] = []
    if separator == "\t" and not _is_quoted(sample):
        rows += enumerate((line.split("\t") for line in sample), 1)
    else:
        with suppress(InputError):
            for row in _quoted("", sample, separator, 1):
                rows.append(row)
    widths: Counter[int] = Counter()
    for _, cells in rows:
        if len(cells) > 1 and not is_blank(cells):
            widths[len(cells)] += 1 + sum(cell.count("\n") for cell in cells)
    try:
        has_header = find_header(reading, str(reading.stream), opening(iter(rows))) is not None
    except InputError:
        has_header = True  # It names a side twice. More of its rows may settle that.
    return has_header, max(widths.values(), default=0.5 * (separator == ","))


def _quoted(name: str, lines: Iterable[str], separator: str, start: int) -> Iterator[Cells]:
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}:{line}: the quotes of this row do not pair up ({error}). Inside a quoted field, write a quotation "
            "mark twice."
        ) from None


def _tab_separated(reading: Reading) -> Iterator[Cells]:
    """Yields the cells of each row.

    Real sentences can start with a quotation mark, so quotes are text unless they are used as a spreadsheet does.
    """
    lines = reading.stream.table_lines(reading.encoding)
    for number, line in enumerate(lines, 1):
        if '"' in line:
            sample = [line, *itertools.islice(lines, LINES_JUDGED)]
            rest = itertools.chain(sample, lines)
            if _is_quoted(sample):
                yield from _quoted(str(reading.stream), rest, "\t", number)
            else:
                yield from enumerate((text.split("\t") for text in rest), number)
            return
        yield number, line.split("\t")


def _is_quoted(sample: list[str]) -> bool:
    """Returns whether these tab-separated lines use quotation marks as a spreadsheet does."""
    text, position = "".join(f"{line}\n" for line in sample), 0
    rows: list[list[str]] = [[]]
    while field := _SPREADSHEET_FIELD.match(text, position):
        rows[-1].append(field[1])
        rows += [[]] * (field[2] == "\n")
        position = field.end()
    is_cut_short = len(sample) >= LINES_JUDGED and re.fullmatch(r'"(?:[^"]|"")*+', text[position:])
    if position < len(text) and not is_cut_short:
        return False
    rows = [row for row in rows[:-1] if len(row) > 1 and not is_blank(row)]
    fields = [field for row in rows for field in row if field]
    quoted = [field for field in fields if field.startswith('"')]
    if len({len(row) for row in rows}) != 1:
        return False
    plain_widths = {line.count("\t") for line in sample if line.strip()}
    holds_separators = any("\t" in field or "\n" in field for field in quoted) and len(plain_widths) > 1
    # Some programs quote every text, and Excel those with a comma.
    is_systematic = quoted in ([f for f in fields if not f.isdigit()], [f for f in fields if "," in f])
    return holds_separators or any('""' in field[1:-1] for field in quoted) or (is_systematic and len(quoted) > 2)
