"""Computes the hashes and the pair features of one part of a corpus."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from components.corpus.cleaning import features
from components.corpus.hashing import source_key, text_hash
from components.corpus.masking import masked_keys
from components.dataset.caches import masked_keys_folder
from components.tables import read_table, strings, write_table
from serving.files import Place, place
from serving.settings import Languages


def describe(paths: tuple[str, str], languages: Languages, pattern: str) -> None:
    """Writes a part with its hashes, its pair features and its masked keys. It is safe to repeat.

    paths: of the part, and of the folder of its file's parsed pairs.
    """
    part, folder = map(place, paths)
    table = read_table(part)
    if is_new := "key" not in table.column_names:
        table = with_source_hashes(table)
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(write_table, folder / part.name, table, "lz4") if is_new else None
        write_table(features_folder(folder, languages) / part.name, features.measure(table, languages))
        if writing:
            writing.result()
    keys = pa.table({"masked_key": masked_keys(table, pattern)})
    write_table(masked_keys_folder(folder, pattern) / part.name, keys, "lz4")


def with_source_hashes(pairs: pa.Table) -> pa.Table:
    sources = strings(pairs["source"])
    for name, hashed in {"key": source_key, "source_hash": text_hash}.items():
        pairs = pairs.append_column(name, [np.fromiter(map(hashed, sources), "uint64", len(pairs))])
    return pairs


def features_folder(folder: Place, languages: Languages) -> Place:
    """Returns the folder of a file's pair features. Stored workspaces depend on its name."""
    return folder / f"signs-{features.VERSION}-{languages.source}-{languages.target}"
