"""The numbers that every search keeps to. An engine that has no Keras reads them too."""

from model.tokens import FIRST_BYTE

ABSENT = -1e9  # The score of an impossible token or hypothesis. It is finite, since strict JSON has no infinity.
# 0xF4 starts a reserved piece's UTF-8, so without it none can be spelt out.
BARRED_BYTES = tuple(FIRST_BYTE + byte for byte in b"\n\r\xf4")
LONGEST_PHRASE_SAID_THRICE = 4  # A phrase of up to this many tokens may be written three times in a row.
DIGIT_ALLOWANCE = 12  # Digits may repeat for this many more tokens, since 1000000 is not a loop.
