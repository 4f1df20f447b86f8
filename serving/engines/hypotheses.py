"""Holds an unconstrained search to the graph's guarantees, by checking what it has found."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from model.search.bounds import DIGIT_ALLOWANCE, LONGEST_PHRASE_SAID_THRICE
from model.tokenizer import Tokenizer
from model.tokens import FIRST_BYTE, FIRST_RESERVED, RESERVED_PIECES, UNKNOWN, is_span
from serving.text.stand_ins import stand_ins_of


class Hypothesis(NamedTuple):
    score: float
    tokens: list[int]  # With a reserved piece for each span.
    written: list[int]  # As the network wrote them.


class Sentence:
    """One sentence as a network reads it, and the way back from what the network writes.

    marked: its tokens, with a mark for each span.
    """

    def __init__(self, marked: Sequence[int], tokenizer: Tokenizer) -> None:
        self._marks = [token for token in marked if is_span(token)]
        self._tokenizer, numbers = tokenizer, iter(range(FIRST_RESERVED, FIRST_BYTE))
        source = [next(numbers) if is_span(token) else token for token in marked]
        self._stand_ins, self._chosen = stand_ins_of(tokenizer) if tokenizer.stand_ins and self._marks else None, []
        if self._stand_ins:
            marks = [RESERVED_PIECES[mark - FIRST_RESERVED] for mark in self._marks]
            self._chosen = self._stand_ins.chosen(marked, marks)
        self.length, self.source = len(marked), [*tokenizer.prefix_ids, *self.as_read(source)]

    def as_read(self, tokens: Sequence[int]) -> list[int]:
        """Returns tokens that have this sentence's reserved pieces as the network takes them."""
        return self._stand_ins.applied(tokens, self._chosen) if self._stand_ins else list(tokens)

    def translation(self, written: Sequence[int], digits: frozenset[int], bars_digits: bool) -> list[int] | None:
        """Returns the tokens with a reserved piece for each span, or None if they loop or have a span wrong."""
        tokens = self._with_spans(written) if self._stand_ins else list(written)
        if not tokens or loops(written, digits) or (bars_digits and not digits.isdisjoint(tokens)):
            return None
        if UNKNOWN in written and stutters(written, stand_ins_of(self._tokenizer).space):
            return None
        spans = [token - FIRST_RESERVED for token in tokens if is_span(token)]
        if sorted(spans) != list(range(len(self._marks))):
            return None
        ordered = [span for span in spans if self._marks[span] > FIRST_RESERVED]
        return tokens if ordered == sorted(ordered) else None

    def _with_spans(self, written: Sequence[int]) -> list[int] | None:
        """Of the spans that share a stand-in, it means the first that is not yet placed."""
        assert self._stand_ins is not None
        table, pending, tokens = self._stand_ins, dict(enumerate(self._chosen)), list[int]()
        for token in written:
            if (stand_in := table.of_piece[token]) not in self._chosen:
                tokens.append(token)
                continue
            span = next((span for span, chosen in pending.items() if chosen == stand_in), None)
            if span is None or token not in table.spellings[stand_in, :2]:  # Or it is a piece such as `].`
                return None
            del pending[span]
            is_spaced = token == table.spellings[stand_in, 0] and table.has_space[stand_in]
            tokens += [table.space, FIRST_RESERVED + span] if is_spaced else [FIRST_RESERVED + span]
        return tokens


def stutters(tokens: Sequence[int], space: int) -> bool:
    """Whether UNKNOWN follows itself, at once or after a space. A model that has lost its way writes it so."""
    kept = (token for token in tokens if token != space)
    return (UNKNOWN, UNKNOWN) in itertools.pairwise(kept)


def loops(tokens: Sequence[int], digits: Collection[int] = ()) -> bool:
    """Whether the tokens repeat a phrase for longer than `constraints.History` lets a search do."""
    repeats = len(tokens) - len({*tokens})
    for period in range(1, repeats):
        most, echoes = period + min(period, LONGEST_PHRASE_SAID_THRICE), 0
        for earlier, token in zip(tokens, tokens[period:], strict=False):
            echoes = echoes + 1 if token == earlier else 0
            if echoes > most and echoes > most + DIGIT_ALLOWANCE * (token in digits):
                return True
    return False
