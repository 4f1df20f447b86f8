"""Finds damage in a version whose manifest has no digests, as those of format 1 may."""

import struct
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from serving.files import Place


def find_damage(version: Place) -> tuple[Place, str] | None:
    """Returns a damaged file of a version's folder, and the cause.

    Each file's own format tells whether it is all there. Only the archives also tell whether a byte has changed.
    """
    checks: dict[str, Callable[[Place], bool]] = {
        "saved_model.pb": _is_message,
        "variables/variables.index": lambda file: bool(_size_of_data(file)),
        "variables/variables.data-00000-of-00001": _has_all_tensors,
        "assets.extra/sentencepiece.model": _is_message,
        "assets.extra/weights.npz": _is_archive,
        "assets.extra/pair_hashes.npz": lambda file: not file.exists() or _is_archive(file),
        "assets.extra/shortlist.npz": lambda file: not file.exists() or _is_archive(file),
        "assets.extra/tf_serving_warmup_requests": _has_whole_records,
    }
    for name, is_whole in checks.items():
        try:
            if not is_whole(version / name):
                return version / name, "it is cut off or overwritten"
        except FileNotFoundError:
            return version / name, "it is missing"
        except (ValueError, IndexError, EOFError, struct.error, zipfile.BadZipFile):
            return version / name, "it is cut off or overwritten"
    return None


def _fields(message: bytes) -> dict[int, Any]:
    """Returns the top-level fields of any protocol buffer, by number."""
    from google.protobuf import empty_pb2, unknown_fields
    from google.protobuf.message import DecodeError

    try:
        parsed = empty_pb2.Empty.FromString(message)
    except DecodeError as error:
        raise ValueError(error) from error
    return {field.field_number: field.data for field in unknown_fields.UnknownFieldSet(parsed)}


def _is_message(file: Place) -> bool:
    return len(_fields(file.read_bytes())) > 1  # Both kinds of file end with a field other than their first.


def _is_archive(file: Place) -> bool:
    with file.open("rb") as content, zipfile.ZipFile(content) as archive:
        return archive.testzip() is None


def _has_whole_records(file: Place) -> bool:
    """A TFRecord is a length of 8 bytes, the data, and two checksums of 4."""
    content, offset = file.read_bytes(), 0
    while offset < len(content):
        offset += struct.unpack_from("<Q", content, offset)[0] + 16
    return offset == len(content) > 0


def _has_all_tensors(file: Place) -> bool:
    return file.stat().st_size == _size_of_data(file.with_name("variables.index"))


def _size_of_data(index: Place) -> int:
    """Returns where the last tensor ends. The index is a LevelDB table, read here without TensorFlow."""
    table, magic = index.read_bytes(), struct.pack("<Q", 0xDB4775248B80FB57)
    if not table.endswith(magic):
        raise ValueError("no table")

    def values_in(offset: int, size: int) -> Iterator[bytes]:
        (restarts,) = struct.unpack_from("<I", table, offset + size - 4)
        end = offset + size - 4 * (restarts + 1)
        while offset < end:
            (_, key_size, value_size), offset = _varints(table, offset, 3)
            offset += key_size + value_size
            yield table[offset - value_size : offset]

    blocks = values_in(*_varints(table, len(table) - 48, 4)[0][2:])
    entries = (_fields(entry) for block in blocks for entry in values_in(*_varints(block, 0, 2)[0]))
    return max(entry.get(4, 0) + entry.get(5, 0) for entry in entries)  # Its offset and size.


def _varints(content: bytes, offset: int, count: int) -> tuple[list[int], int]:
    """Returns that many integers, and the offset after them."""
    numbers = []
    for _ in range(count):
        end = offset
        while content[end] & 0x80:
            end += 1
        numbers.append(sum((byte & 0x7F) << 7 * rank for rank, byte in enumerate(content[offset : end + 1])))
        offset = end + 1
    return numbers, offset
