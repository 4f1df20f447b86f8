"""CTranslate2's translators for one set of weights."""

import timeit
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import ctranslate2

from model.tokens import FIRST_BYTE
from serving.engines.gpu import usable_device
from serving.engines.on_demand import OnDemand, OpenFiles
from serving.engines.pools import made_in_background
from serving.files import files_under
from serving.version import Manifest, VersionFolder

# A lone sentence's search may gain from up to this many threads, but only if the model is at least this wide.
MOST_THREADS_FOR_A_SENTENCE, NARROWEST_FOR_THREADS = 4, 512
MOST_BYTES_TO_COPY = 150_000_000  # Of its files. In int8, a model of 75 million weights has half as many.
TRIAL_LENGTH, TRIAL_TURNS = 6, 3

type Translator = ctranslate2.Translator | _Rationed


class Translators:
    """One translator, or a server's: for the foreground, the background and perhaps a lone sentence.

    CTranslate2 shares weights only among the threads of one translator, so each holds a copy. The background's is
    therefore made on demand, and a large model has only one, of whose threads the background may take half.
    """

    def __init__(self, folder: VersionFolder, manifest: Manifest, cores: int, for_a_server: bool) -> None:
        quantization = manifest.decoding.quantization
        device, files = usable_device(quantization), OpenFiles(folder.ctranslate2, files_under(folder.ctranslate2))

        def translator(searches: int = cores, threads: int = 1) -> ctranslate2.Translator:
            """A core gets the most done with a search of its own."""
            layout = {"inter_threads": searches, "intra_threads": threads, "max_queued_batches": -1}
            with files.folder() as path:
                return ctranslate2.Translator(str(path), device, compute_type=quantization, **layout)

        is_large = sum(file.stat().st_size for file in files_under(folder.ctranslate2)) > MOST_BYTES_TO_COPY
        self._foreground = self._for_one_sentence = translator(2 * cores if for_a_server and is_large else cores)
        if not for_a_server or is_large:
            shared = _Rationed(self._foreground, cores) if for_a_server else self._foreground
            self._background = OnDemand[Translator](lambda: shared, stays=True)
        else:
            self._background = OnDemand(lambda: made_in_background(translator))
            if manifest.shape.width >= NARROWEST_FOR_THREADS and cores > 1 and self._foreground.device == "cpu":
                # Where the cores share no cache, or a quota limits them, threads make a search several times slower.
                threaded = translator(1, min(cores, MOST_THREADS_FOR_A_SENTENCE))
                self._for_one_sentence = min(self._foreground, threaded, key=seconds_for_a_sentence)

    def chosen(self, sentences: int, in_background: bool = False) -> Translator:
        """Threads that share a search wait for each other at every product, so they need the cores to themselves."""
        if in_background:
            return self._background.get()
        is_idle = not any(
            one and one.num_active_batches for one in (self._foreground, self._background.value, self._for_one_sentence)
        )
        return self._for_one_sentence if sentences == 1 and is_idle else self._foreground


class _Row(NamedTuple):
    batch: Future
    row: int

    def result(self) -> Any:
        return self.batch.result()[self.row]


class _Rationed:
    """A translator's asynchronous calls, with only so many batches in its one queue, so that no other waits there."""

    def __init__(self, translator: ctranslate2.Translator, batches: int) -> None:
        self._translator, self._turns = translator, ThreadPoolExecutor(batches)

    @property
    def num_active_batches(self) -> int:
        return self._translator.num_active_batches

    def translate_batch(self, sources: list, **options: Any) -> list[_Row]:
        return self._in_turn(lambda: self._translator.translate_batch(sources, **options), len(sources))

    def score_batch(self, sources: list, targets: list, **options: Any) -> list[_Row]:
        return self._in_turn(lambda: self._translator.score_batch(sources, targets, **options), len(sources))

    def _in_turn(self, start: Callable[[], list], rows: int) -> list[_Row]:
        batch = self._turns.submit(lambda: [waiting.result() for waiting in start()])
        return [_Row(batch, row) for row in range(rows)]


def seconds_for_a_sentence(translator: ctranslate2.Translator) -> float:
    """Times a short greedy search, and returns the best of a few turns."""

    def search() -> None:
        source = [str(FIRST_BYTE)] * TRIAL_LENGTH
        translator.translate_batch(
            [source], beam_size=1, min_decoding_length=TRIAL_LENGTH, max_decoding_length=TRIAL_LENGTH
        )

    return min(timeit.repeat(search, number=1, repeat=TRIAL_TURNS))
