"""What Ingest does to each part of a corpus. Beam and `inspect` both run it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from components.cleaning import signs
from components.corpus.hashing import source_key, text_hash
from components.tables import read_table, strings, write_table
from serving.files import Place, place
from serving.settings import Languages


def describe(path: str, folder: str, languages: Languages) -> None:
    """Puts the part in `folder` with its sources' hashes, and writes its signs. A runner may repeat it."""
    table, parsed = read_table(place(path)), place(folder) / place(path).name
    is_new = "key" not in table.column_names
    if is_new:
        sources = strings(table["source"])
        for name, hashed in {"key": source_key, "source_hash": text_hash}.items():
            table = table.append_column(name, [np.fromiter(map(hashed, sources), "uint64", len(table))])
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(write_table, parsed, table, "lz4") if is_new else None
        write_table(signs_folder(parsed.parent, languages) / parsed.name, signs.measure(table, languages))
        if writing:
            writing.result()


def signs_folder(folder: Place, languages: Languages) -> Place:
    return folder / f"signs-{signs.VERSION}-{languages.source}-{languages.target}"
