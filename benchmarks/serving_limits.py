"""Fairness and cost of the server: python benchmarks/serving_limits.py fairness|cost VERSION SENTENCES

fairness: one sentence at a time on an idle server, and beside two clients of 50 KB requests and 50 stalled uploads.
cost: how much memory the costliest requests within the limits add.
"""

import asyncio
import collections
import io
import itertools
import json
import shutil
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from components.corpus.streams import Stream
from pipeline.cli.demo import running_server
from serving.server import translated_files
from serving.server.admission import MAX_BODY_BYTES
from serving.version import VersionFolder

SENTENCES_TIMED, STALLED = 200, 50


class Bench:
    def __init__(self, url: str, base: Path, sentences: list[str], session: aiohttp.ClientSession) -> None:
        self.url, self.root, self.base, self.session = url, url.partition("/v1/")[0], base, session
        self.sentences, self.statuses = sentences, collections.Counter()
        (self.server,) = psutil.Process().children()

    async def ask(self, texts: list[str]) -> float:
        started = time.perf_counter()
        async with self.session.post(f"{self.url}:predict", json={"instances": texts}) as reply:
            await reply.read()
            self.statuses[reply.status] += 1
        return time.perf_counter() - started

    def megabytes(self) -> int:
        return self.server.memory_info().rss // 10**6

    def filling(self, size: int) -> list[str]:
        texts = itertools.cycle(self.sentences)
        sizes = itertools.accumulate(len(text.encode()) + 1 for text in itertools.cycle(self.sentences))
        return [next(texts) for _ in itertools.takewhile(lambda total: total <= size, sizes)]

    async def fairness(self) -> None:
        async def percentiles() -> np.ndarray:
            times = []
            for text in self.sentences[:SENTENCES_TIMED]:
                times.append(await self.ask([text]))
                await asyncio.sleep(0.05)
            return 1_000 * np.percentile(times, [50, 95])

        async def keep_asking(texts: list[str]) -> None:
            while True:
                await self.ask(texts)

        async def keep_stalling() -> None:
            host, port = self.root.removeprefix("http://").split(":")
            head = f"POST {self.url.removeprefix(self.root)}:predict HTTP/1.1\r\nHost: {host}\r\n"
            while True:
                reader, writer = await asyncio.open_connection(host, port)
                writer.write(f'{head}Content-Length: {MAX_BODY_BYTES}\r\n\r\n{{"inst'.encode())
                await reader.readline()
                writer.close()

        idle, large = await percentiles(), self.filling(50_000)
        print(f"Idle: median {idle[0]:.0f} ms, 95th percentile {idle[1]:.0f} ms")
        for shape, texts in {"many rows": large, "one row": ["\n".join(large)]}.items():
            work = [*(keep_asking(texts) for _ in range(2)), *(keep_stalling() for _ in range(STALLED))]
            others = asyncio.gather(*work)
            await asyncio.sleep(1)
            median, high = await percentiles()
            others.cancel()
            await asyncio.gather(others, return_exceptions=True)
            print(
                f"Beside 50 KB in {shape}: median {median:.0f} ms, 95th percentile {high:.0f} ms ({high / idle[1]:.1f})"
            )

    def costly(self) -> Iterator[tuple[str, str, dict]]:
        def predict(signature: str, rows: list) -> tuple[str, dict]:
            body = json.dumps({"signature_name": signature, "instances": rows}, ensure_ascii=False).encode()
            return f"{self.url}:predict", {"data": io.BytesIO(body)}

        def upload(name: str, content: bytes) -> tuple[str, dict]:
            form = aiohttp.FormData(languages)
            form.add_field("file", io.BytesIO(content), filename=name)
            return f"{self.root}/translate_file", {"data": form}

        languages, gaps = vars(VersionFolder(self.base / "1").manifest().languages), "a\n" + "1\n" * 15_000
        yield (
            "n_best 32 on one of 16 rows of gaps",
            *predict("n_best", [{"text": gaps, "beam_size": 0, "n_best": 1 if row else 32} for row in range(16)]),
        )
        yield "n_best 32 on 17 such rows", *predict("n_best", [{"text": gaps, "beam_size": 0, "n_best": 32}] * 17)
        yield "16 MB of digits with emoji", *predict("serving_default", ["😀" + "1" * 99_000] * 168)
        yield "16 MB of empty lists", f"{self.url}:predict", {"data": io.BytesIO(b"[" + b"[]," * 5_000_000)}
        yield "attention on four long rows", *predict("attention", [" ".join(self.filling(2_000))] * 4)
        yield "one row of 100 KB", *predict("detailed", ["\n".join(self.filling(99_000))])
        yield (
            "HTML of paragraphs",
            f"{self.root}/translate",
            {"json": {"q": "<p>1" * 131_000, "format": "html", **languages}},
        )
        most = translated_files.MAX_TEXT_FILE_BYTES
        yield "Markdown of list items", *upload("a.md", b"- 1\n" * (translated_files.MAX_MARKDOWN_BYTES // 4))
        yield "YAML of list items", *upload("a.yaml", b"- 1\n" * (most // 4))
        yield "JSON of texts", *upload("a.json", b"[" + b'"1",' * (most // 4 - 2) + b'"1"]')
        yield "CSV of rows", *upload("a.csv", b"a,\n" * (most // 3))
        with zipfile.ZipFile(docx := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            paragraphs = "<p><r><t>1</t></r></p>" * (translated_files.MAX_XML_BYTES // 23)
            namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{paragraphs}</body></document>')
        yield "docx of paragraphs", *upload("a.docx", docx.getvalue())

    async def cost(self) -> None:
        for name, url, options in self.costly():
            await asyncio.sleep(2)  # The server gives the previous request's memory back.
            before = peak = self.megabytes()
            started, asking = time.monotonic(), asyncio.ensure_future(self.session.post(url, **options))
            while not asking.done():
                peak = max(peak, self.megabytes())
                await asyncio.sleep(0.005)
            async with asking.result() as reply:
                await reply.read()
            print(
                f"{name:40} {reply.status} {time.monotonic() - started:5.1f} s  +{peak - before} MB, from {before}",
                flush=True,
            )


async def measure(kinds: list[str], url: str, base: Path, sentences: list[str]) -> None:
    async with aiohttp.ClientSession() as session:
        bench = Bench(url, base, sentences, session)
        for kind in kinds:
            await getattr(bench, kind)()
        print(f"Statuses: {dict(bench.statuses)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(sys.argv[2], Path(folder, "1"))
        with running_server(folder) as model_url:
            lines = [line.split("\t")[0] for line in Stream(sys.argv[3]).lines()]
            asyncio.run(measure(sys.argv[1].split(","), model_url, Path(folder), lines))
