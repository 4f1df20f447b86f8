"""The characters that stand for things inside the graph.

A reserved piece in the input is masked like any other span, so in masked text these mean nothing else.
"""

from model.tokens import RESERVED_PIECES

# A span that may move, one that keeps its order, and a closing tag.
FREE, ORDERED, CLOSING, CUT, KEEP = RESERVED_PIECES[:5]
# Only for a model with stand-ins: a tag that is closed later, and a span that is no word. Both keep their order.
OPENING, SYMBOL = RESERVED_PIECES[5:7]
BOUNDARY = RESERVED_PIECES[7]  # A span between sentences, such as `<br>` or a list's bullet.
SPAN = f"[{FREE}{ORDERED}{CLOSING}{OPENING}{SYMBOL}{BOUNDARY}]"

# Scripts without spaces between words.
SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{SPACELESS}]"
WHITE = r"\s\v\x1c-\x1f\x{85}\p{Z}"
