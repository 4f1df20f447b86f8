"""Tells a label's accelerator, as in `_File` or `Hidden te_xt`, from a name such as `user_id` or `Terms&Conditions`.

In doubt a word is a name, since a name that loses its marker is wrong, and a label that is copied is only untranslated.
"""

from serving.text import patterns
from serving.text.marks import WORD_CHARACTER
from serving.text.patterns import any_of

WITH_ONE_MARKER = rf"{WORD_CHARACTER}*(?:[~&]\pL|_[\pL\pN]){WORD_CHARACTER}*"
NAME = any_of(
    r"\p{Ll}{3,}_\pL{3,}|\p{Ll}{3,}_(?:at|by|in|on|to|up)|(?:\pL{3,})?_ids?",
    r".+[_&][\p{Lu}\pN].*",
    patterns.CODE,
)
PLAINLY_MARKED = r"[~&].*|.*~.*|_[^\p{Ll}].*"
MARKED_IN_A_LABEL = r"_.*|\p{Lu}.*"
SENTENCE = r"[^.\s]{2}[.!。](?:\s|$)"
