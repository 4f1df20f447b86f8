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


def describe(path: str, folder: str, languages: Languages) -> pa.Table:
    """Writes the part to `folder` with its hashes and pair features, and returns it. It is safe to repeat."""
    table, parsed = read_table(place(path)), place(folder) / place(path).name
    if is_new := "key" not in table.column_names:
        table = with_source_hashes(table)
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(write_table, parsed, table, "lz4") if is_new else None
        write_table(features_folder(parsed.parent, languages) / parsed.name, features.measure(table, languages))
        if writing:
            writing.result()
    return table


def with_source_hashes(pairs: pa.Table) -> pa.Table:
    sources = strings(pairs["source"])
    for name, hashed in {"key": source_key, "source_hash": text_hash}.items():
        pairs = pairs.append_column(name, [np.fromiter(map(hashed, sources), "uint64", len(pairs))])
    return pairs


def write_masked_keys(pairs: pa.Table, path: str, folder: str, pattern: str) -> None:
    """Stores the masked key of each pair. `pairs` is the part at `path`, as `describe` returns it."""
    destination = masked_keys_folder(place(folder), pattern) / place(path).name
    write_table(destination, pa.table({"masked_key": masked_keys(pairs, pattern)}), "lz4")


def features_folder(folder: Place, languages: Languages) -> Place:
    """Returns the folder of a file's pair features. Stored workspaces depend on its name."""
    return folder / f"signs-{features.VERSION}-{languages.source}-{languages.target}"
