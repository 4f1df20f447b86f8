"""The embedded server under load and change: python benchmarks/serving_load.py VERSION_FOLDER SENTENCES

It measures one client, then 32, and then 32 for at least a minute while five new versions and a broken one arrive.
"""

import asyncio
import collections
import itertools
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path

import aiohttp

from components.corpus.streams import Stream
from pipeline.cli.demo import running_server


async def measure(url: str, version: Path, base: Path, sentences: list[str]) -> None:
    texts = itertools.cycle(sentences)

    async def under_load(clients: int, meanwhile: Awaitable) -> None:
        statuses, work, started = collections.Counter(), asyncio.ensure_future(meanwhile), time.monotonic()

        async def ask() -> None:
            while not work.done():
                async with session.post(f"{url}:predict", json={"instances": [next(texts)]}) as reply:
                    await reply.read()
                    statuses[reply.status] += 1

        await asyncio.gather(work, *(ask() for _ in range(clients)))
        seconds = time.monotonic() - started
        print(f"{clients} clients, {seconds:.0f} s: {statuses[200] / seconds:.1f} answers/s, statuses {dict(statuses)}")

    async def change_versions() -> None:
        for number in range(2, 8):
            pause = asyncio.ensure_future(asyncio.sleep(10))
            staged = shutil.copytree(version, base / "staged")
            if number == 4:
                (staged / "saved_model.pb").write_bytes(b"broken")
            staged.rename(base / str(number))
            while not (await session.get(f"{url}/versions/{number}")).ok:
                await asyncio.sleep(0.2)
            await asyncio.gather(pause, asyncio.sleep(3))  # The old version goes at a poll after its last request.
            metrics = await (await session.get(url.split("/v1/")[0] + "/monitoring/prometheus/metrics")).text()
            memory = float(re.search(r"(?m)^process_resident_memory_bytes (.*)", metrics)[1])
            print(f"  after version {number}: {memory / 1e6:.0f} MB", flush=True)

    async with aiohttp.ClientSession() as session:
        await under_load(1, asyncio.sleep(10))
        await under_load(32, asyncio.sleep(10))
        await under_load(32, change_versions())


def main(version: Path, sentences: str) -> None:
    with tempfile.TemporaryDirectory() as base:
        shutil.copytree(version, Path(base, "1"))
        with running_server(base) as url:
            texts = [line.split("\t")[0] for line in Stream(sentences).lines()]
            asyncio.run(measure(url, version, Path(base), texts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
