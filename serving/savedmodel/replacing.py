"""Gives a version another memory or glossary, without tracing its graph and without reading its weights.

A version's variables are two files under one index: the weights, and those two with what is the same in each
memory: TensorFlow's list of objects and, for a pretrained model, the lemmas.
"""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import tensorflow as tf

from serving.confidence import Calibration
from serving.files import Place, copy_file, copy_folder, reading
from serving.glossary import Glossary
from serving.memory.entries import TranslationMemory, use_of
from serving.memory.exact import Tables
from serving.memory.look_ups import look_ups
from serving.segments import Sense
from serving.text.lemma_table import LemmaTable
from serving.text.rules import Rules
from serving.text.term_index import glossary_tables
from serving.variables import WEIGHT_KEYS, apart_from_weights
from serving.version import NEWEST_FORMAT_VERSION, REPLACE_VERSION, TEXT_RULES, VersionFolder

_FIRST_FORMAT_WITH_SENSES = 4
_TABLE, _GLOSSARY_TABLE = (f"{name}/{{}}/.ATTRIBUTES/VARIABLE_VALUE" for name in ("memory", "glossary"))
_CALIBRATION = "calibration/.ATTRIBUTES/VARIABLE_VALUE"


def takes(version: VersionFolder, memory: TranslationMemory | None) -> bool:
    """Whether `with_memory` gives what a new export with this memory would."""
    manifest = version.manifest()
    traced = manifest.text_rules, manifest.memory_use
    return manifest.format_version >= NEWEST_FORMAT_VERSION and traced == (TEXT_RULES, use_of(memory))


def with_memory(
    version: VersionFolder, memory: TranslationMemory | None, path: Place, glossary: Glossary | None = None
) -> VersionFolder:
    """Writes a copy of the version with this memory, and without the digests, the memory's hashes and the ledger.

    glossary: one that replaces the version's own.
    """
    if not takes(version, memory):
        raise ValueError(f"{version.path} was not traced for this memory")
    manifest, new = version.manifest(), VersionFolder(path)
    glossary = manifest.glossary if glossary is None else glossary
    left_out = [version.graph, version.manifest_path, version.memory_hashes, version.ledger]
    if memory is not None or glossary != manifest.glossary:
        # Nothing checks TensorFlow's fingerprint, but it would name the old variables.
        left_out += [version.variables_index, version.memory_shard, version.path / "fingerprint.pb"]
        rest = _read(version, lambda key: not key.startswith((*WEIGHT_KEYS, "memory/")))
        if glossary != manifest.glossary:
            of_terms = glossary_tables(glossary, LemmaTable(manifest.languages.source))
            rest |= {_GLOSSARY_TABLE.format(number): table for number, table in enumerate(of_terms)}
        tokenizer = version.model(with_weights=False).outer_tokenizer
        tables = look_ups(memory, Rules.of(manifest.decoding, manifest.languages, tokenizer)).variables
        _write_rest(rest | {_TABLE.format(number): table for number, table in enumerate(tables)}, version, new)
    copy_folder(version.path, path, tuple(left_out), version.shareable())
    new.write_manifest(replace(manifest, memory_entries=len(memory or ()), glossary=glossary, files={}))
    copy_file(version.graph, new.graph)
    return new


def entries_of(version: VersionFolder) -> tuple[list[str], list[str]]:
    """Returns the sources and the targets of a version's memory, in the order of its entries."""
    sources, targets = _columns(version, "sources", "targets")
    return sources, targets


def senses_of(version: VersionFolder) -> list[Sense]:
    if (manifest := version.manifest()).format_version < _FIRST_FORMAT_WITH_SENSES:
        return [Sense()] * manifest.memory_entries
    return list(map(Sense, *_columns(version, "contexts", "plural_forms")))


def _columns(version: VersionFolder, *names: str) -> list[list[str]]:
    if not version.manifest().memory_entries:
        return [[] for _ in names]
    keys = [_TABLE.format(Tables._fields.index(name)) for name in names]
    with reading(version.variables_index, REPLACE_VERSION):
        columns = _read(version, keys.__contains__)
        return [[text.decode() for text in columns[key].numpy()] for key in keys]


def write_weights(weights: Mapping[str, tf.Variable], version: VersionFolder) -> None:
    """Replaces the weights' file of a version on this machine, and stores the index that the file has alone."""
    rest = _read(version, lambda key: key not in weights)
    with tempfile.TemporaryDirectory(prefix=".", dir=str(version.path)) as folder:
        _save(weights, f"{folder}/weights")
        copy_file(Path(folder, "weights.index"), version.weights_index)
        Path(folder, "weights.data-00000-of-00001").replace(str(version.weights_shard))
    _write_rest(rest, version, version)


def write_calibration(calibration: Calibration, version: VersionFolder) -> None:
    """Changes the variables of a version that is not yet published."""
    rest = _read(version, lambda key: not key.startswith(WEIGHT_KEYS))
    _write_rest(rest | {_CALIBRATION: tf.constant(calibration.parameters, tf.float32)}, version, version)


def _save(tensors: Mapping[str, tf.Tensor | tf.Variable], prefix: str) -> None:
    with tf.device("CPU"):
        names, values = list(tensors), list(tensors.values())
        tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values)


def _write_rest(tensors: Mapping[str, tf.Tensor | tf.Variable], old: VersionFolder, new: VersionFolder) -> None:
    """Writes the second file of the variables, and an index of it and of the old version's weights."""
    with tempfile.TemporaryDirectory() as folder, reading(old.weights_index, REPLACE_VERSION):
        copy_file(old.weights_index, Path(folder, "weights.index"))
        Path(folder, "weights.data-00000-of-00001").touch()  # Merging only renames it.
        _save(tensors, f"{folder}/rest")
        try:
            tf.raw_ops.MergeV2Checkpoints(
                checkpoint_prefixes=[f"{folder}/weights", f"{folder}/rest"],
                destination_prefix=f"{folder}/variables",
                delete_old_dirs=False,
            )
        except tf.errors.DataLossError as error:
            raise ValueError(error) from error
        for file in (new.memory_shard, new.variables_index):
            copy_file(Path(folder, file.name), file)


def _read(version: VersionFolder, is_wanted: Callable[[str], bool]) -> dict[str, tf.Tensor]:
    """Returns tensors from the last file of the variables, which is the only one that is fetched."""
    with reading(version.variables_index.parent, REPLACE_VERSION), apart_from_weights(version) as prefix:
        try:
            reader = tf.train.load_checkpoint(prefix)
            kinds = reader.get_variable_to_dtype_map()
            return {key: tf.constant(reader.get_tensor(key), kinds[key]) for key in sorted(filter(is_wanted, kinds))}
        except (tf.errors.OpError, IndexError, RuntimeError) as error:
            raise ValueError(error) from error
