"""Learns the joint SentencePiece vocabulary."""

import io
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import sentencepiece

from model.tokens import END, FIRST_TEXT, PAD, RESERVED_PIECES, START, UNKNOWN

# The largest share of the pieces that may be single characters. Chinese has enough to leave no room for words.
ALPHABET_SHARE = 0.6
CHARACTERS_PER_MERGE = 200  # With more merges, a small corpus turns into pieces that occur once and teach nothing.


def learn_vocabulary(sentences: Sequence[str], ceiling: int) -> bytes:
    """Returns a BPE model of at most `ceiling` pieces. Characters that it lacks are spelt as bytes."""
    counts: Counter[str] = Counter()
    for sentence in sentences:
        counts.update(sentence)
    common = counts.most_common(int((ceiling - FIRST_TEXT) * ALPHABET_SHARE))
    alphabet = {character for character, count in common if count > 1} or {common[0][0]}
    # SentencePiece fails when its own alphabet exceeds the size, so it never sees the characters that are left out.
    hide_the_rest = {ord(character): " " for character in counts.keys() - alphabet}

    model = io.BytesIO()
    normalizer = sentencepiece.SentencePieceNormalizer(
        norm_map=list(_normalization_rules()),
        add_dummy_prefix=True,
        escape_whitespaces=True,
        remove_extra_whitespaces=True,
    )
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(sentence.translate(hide_the_rest) for sentence in sentences),
        model_writer=model,
        model_type="bpe",
        vocab_size=min(ceiling, FIRST_TEXT + len(alphabet) + 1 + counts.total() // CHARACTERS_PER_MERGE),
        hard_vocab_limit=False,
        byte_fallback=True,
        character_coverage=1.0,
        max_sentence_length=2**17,
        normalizer=normalizer,
        user_defined_symbols=list(RESERVED_PIECES),
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        minloglevel=2,
    )
    return model.getvalue()


def _normalization_rules() -> Iterator[tuple[str, str]]:
    """Yields rules that apply NFC and turn every kind of space into a plain one.

    SentencePiece's default, NFKC, would rewrite full-width punctuation.
    """
    for character in map(chr, range(sys.maxunicode + 1)):
        if character.isspace() and character != " ":
            yield character, " "
        elif (decomposed := unicodedata.normalize("NFD", character)) != character:
            composed = unicodedata.normalize("NFC", character)
            yield decomposed if composed == character else character, composed
