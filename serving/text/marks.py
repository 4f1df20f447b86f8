"""The characters that stand for things inside the graph.

A reserved piece in the input is masked like any other span, so in masked text these mean nothing else.
"""

from model.tokens import RESERVED_PIECES

FREE, ORDERED, CLOSING, CUT, KEEP = RESERVED_PIECES[:5]
SPAN = f"[{FREE}{ORDERED}{CLOSING}]"  # A span that may move, one that keeps its order, and a closing tag.

# Scripts without spaces between words.
SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_CHARACTER = rf"[^\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{SPACELESS}]"
WHITE = r"\s\v\x1c-\x1f\x{85}\p{Z}"
