"""Translates tokenized sentences in CTranslate2, and keeps only what the graph's search could have written too."""

import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from model.tokenizer import Tokenizer
from model.tokens import END, MATCH_FOLLOWS
from serving.engines import guidance, searching
from serving.engines.hypotheses import Hypothesis, Sentence, loops
from serving.engines.searching import Beam, Ids
from serving.engines.translators import Translator, Translators
from serving.memory.contrast import word_starts
from serving.version import Manifest

# A sentence without a sound hypothesis gets a wider beam, in which no three tokens are written twice if it has looped.
ATTEMPTS, WIDE_BEAM_SIZE, BARRED_AFTER_A_LOOP = 2, 8, 3
# A version answers as the gate judged it, and one with earlier text rules had neither that attempt nor fillers.
FIRST_RULES_WITH_FILLERS = 8


class Question(NamedTuple):
    """All that a sentence's answer depends on. Tokens have a mark or a reserved piece for each span."""

    marked: tuple[int, ...]
    match_source: tuple[int, ...]
    match_target: tuple[int, ...]  # Empty without a match.
    beam_size: int
    n_best: int  # The fewest translations that will do.
    pool: int  # The most that are wanted.


class Answerer:
    """Answers for one version."""

    def __init__(self, translators: Translators, tokenizer: Tokenizer, manifest: Manifest, cores: int) -> None:
        self._translators, self._tokenizer, self._decoding = translators, tokenizer, manifest.decoding
        self._digits, self._wordless = frozenset(tokenizer.digit_ids), frozenset(tokenizer.wordless_ids)
        self._longest = self._decoding.max_output_length or 2 * manifest.max_length
        self._room, self._word_starts, self._cores = manifest.max_length, word_starts(tokenizer.pieces), cores
        has_fillers, prefix = manifest.text_rules >= FIRST_RULES_WITH_FILLERS, len(tokenizer.prefix_ids)
        lengths = searching.padded_lengths(translators.chosen(1), prefix) if has_fillers else []
        self._searcher, self._tries_again = searching.Searcher(lengths, self._longest), has_fillers

    def answers(self, questions: Mapping[int, Question], in_background: bool) -> dict[int, guidance.Answer]:
        """Returns the answers of those for which it finds enough sound translations."""
        if not questions:  # Even choosing a translator may load one.
            return {}
        sentences = {row: Sentence(question.marked, self._tokenizer) for row, question in questions.items()}
        matches = {
            row: guidance.Match(
                [*self._tokenizer.prefix_ids, *sentences[row].as_read(question.match_source)],
                sentences[row].as_read(question.match_target),
            )
            for row, question in questions.items()
            if question.match_target
        }
        translator = self._translators.chosen(len(sentences), in_background)
        search = partial(self._search, translator, questions, sentences)

        def of_batch(rows: list[int]) -> dict[int, guidance.Answer]:
            own = {row: sentences[row] for row in rows}, {row: matches[row] for row in rows if row in matches}
            return guidance.answers(
                *own, search, partial(searching.contrasts, translator), self._room, self._word_starts
            )

        sources = {row: _beside(sentences[row], matches[row].target if row in matches else ()) for row in sentences}
        beams = {row: Beam(question.beam_size) for row, question in questions.items()}
        batches = [rows for _, rows in self._searcher.batches(sources, beams, self._cores)]
        # One batch's checks fill the cores while another is still being searched. A lone batch starts no thread.
        with ThreadPoolExecutor(2 * self._cores) as threads:
            found = (threads.map if batches[1:] else map)(of_batch, batches)
            return {row: answer for answers in found for row, answer in answers.items()}

    def _search(
        self,
        translator: Translator,
        questions: Mapping[int, Question],
        sentences: Mapping[int, Sentence],
        matches: Mapping[int, Ids],
    ) -> dict[int, list[Hypothesis]]:
        sources = {row: _beside(sentences[row], match) for row, match in matches.items()}
        found, beams = dict[int, list[Hypothesis]](), {row: Beam(questions[row].beam_size) for row in sources}
        for _ in range(ATTEMPTS if self._tries_again else 1):
            for row, result in self._searcher.search(translator, sources, beams).items():
                sound = list(itertools.islice(self._sound(sentences[row], result), questions[row].pool))
                if len(sound) >= questions[row].n_best:
                    found[row] = sound
                    del sources[row]
                else:
                    has_looped = any(loops(list(map(int, pieces)), self._digits) for pieces in result.hypotheses)
                    beams[row] = Beam(max(beams[row].size, WIDE_BEAM_SIZE), BARRED_AFTER_A_LOOP * has_looped)
        return found

    def _sound(self, sentence: Sentence, result: Any) -> Iterator[Hypothesis]:
        """Yields the hypotheses that keep the graph's guarantees, best first."""
        ranked, limit = [], min(3 * sentence.length + 10, self._longest)  # With END.
        for pieces, score in zip(result.hypotheses, result.scores, strict=True):
            written = list(map(int, pieces))
            has_ended = written[-1:] == [END] and len(written) <= limit
            # Only the user's own limit may cut a translation. Any other that runs so long has gone astray.
            if has_ended or limit == self._decoding.max_output_length:
                written = written[: min(len(written), limit) - 1]
                ranked.append((score / ((5 + len(written) + 1) / 6) ** self._decoding.length_penalty, written))
        for score, written in sorted(ranked, reverse=True):
            tokens = sentence.translation(written, self._digits, self._decoding.protect_numbers)
            if tokens and not self._wordless.issuperset(tokens):
                yield Hypothesis(score, tokens, written)


def _beside(sentence: Sentence, match: Ids) -> Ids:
    return [*sentence.source, MATCH_FOLLOWS, *match] if match else sentence.source
