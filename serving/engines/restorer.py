"""Loads a SavedModel into a session, so that versions with the same weights hold them once.

A session neither copies an array that it has returned when that is fed, nor a tensor that it assigns to a variable. So
the variables of any number of sessions can be the same arrays. Nothing writes to a weight while it is served.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.saved_model.constants import INIT_OP_SIGNATURE_KEY
from tensorflow.python.saved_model.loader_impl import SavedModelLoader

from serving.engines.sharing import Shared, digests_under
from serving.files import read_locally
from serving.heap import RELEASES, trim_heap
from serving.stage_names import HIDDEN_ENTRIES
from serving.variables import WEIGHT_KEYS, apart_from_weights
from serving.version import Manifest, VersionFolder

type Unused = Callable[[Collection[str]], Collection[str]]  # Of all the signatures' names.


class _Weights(dict[str, np.ndarray]):
    """The arrays by their keys. A plain dictionary cannot be referred to weakly."""


_WEIGHTS = Shared[_Weights]()


class Restorer:
    """Gives a session the graph and the variables of a local folder, whose digests have been checked.

    unused: the signatures that it will never run. Their ops are left out, since a session holds each several times,
    and so are the variables that only they read.
    """

    def __init__(
        self, session: tf.compat.v1.Session, folder: VersionFolder, manifest: Manifest | None, unused: Unused
    ) -> None:
        self._session, self.weights = session, _Weights()
        loader = SavedModelLoader(str(folder.path))
        meta_graph = loader.get_meta_graph_def_from_tags(["serve"])
        # A part of the message would keep all of it in memory.
        self.signatures = {name: copy.deepcopy(given) for name, given in meta_graph.signature_def.items()}
        self.left_out = frozenset(unused(self.signatures)) - {INIT_OP_SIGNATURE_KEY}
        if self.left_out:
            _leave_out(meta_graph.graph_def, [self.signatures[name] for name in self.left_out])
        saver, _ = loader.load_graph(session.graph, ["serve"])
        session.graph._functions.clear()  # These copies in Python are only for building on the graph.
        with suppress(KeyError):  # Only a version with a memory has it.
            hidden = session.graph.get_tensor_by_name(f"{HIDDEN_ENTRIES}:0")
            self._hidden = tf.compat.v1.placeholder(tf.bool)
            self._hide = tf.raw_ops.AssignVariableOp(resource=hidden, value=self._hidden)
        # Before format 3, and in a SavedModel of another origin, the weights are not known to lie apart.
        self._saver = None if manifest and folder.weights_index.exists() else saver
        if manifest and not self._saver:
            kept = (signature for name, signature in self.signatures.items() if name not in self.left_out)
            read = {given.name for call in _calls(kept) for given in session.graph.get_operation_by_name(call).inputs}
            variables = {key: handle for key, handle in _variables(session.graph, meta_graph) if handle.name in read}
            self._restore_apart(variables, folder, manifest)
        else:
            loader.restore_variables(session, saver)
        loader.run_init_ops(session, ["serve"])
        # A session prepares its whole graph again if that has grown, so all the ops come before the first run.
        session.graph.finalize()

    def hide(self, entries: np.ndarray) -> None:
        """entries: bool [entries]."""
        self._session.run(self._hide, {self._hidden: np.array(entries)})  # The variable keeps the array that it is fed.

    def take_memory_of(self, version: VersionFolder) -> None:
        """Restores the variables of a version that has the same graph and weights."""
        if not self._saver:
            with apart_from_weights(version) as prefix:
                self._session.run(self._restore_rest, {self._prefix: prefix})
            return
        with read_locally(version.variables_index.parent) as local:
            self._saver.restore(self._session, str(local / "variables"))

    def _restore_apart(self, variables: dict[str, tf.Tensor], folder: VersionFolder, manifest: Manifest) -> None:
        kinds = {key: handle.op.get_attr("dtype") for key, handle in variables.items()}
        self._prefix = tf.compat.v1.placeholder(tf.string, ())

        def read(keys: list[str]) -> dict[str, tf.Tensor]:
            what = {"tensor_names": keys, "shape_and_slices": [""] * len(keys), "dtypes": [kinds[key] for key in keys]}
            with tf.device("CPU"):
                return dict(zip(keys, tf.raw_ops.RestoreV2(prefix=self._prefix, **what) if keys else (), strict=True))

        def assigned(values: dict[str, tf.Tensor]) -> tf.Operation:
            return tf.group([tf.raw_ops.AssignVariableOp(resource=variables[key], value=values[key]) for key in values])

        fed = {key: tf.compat.v1.placeholder(kinds[key]) for key in variables if key.startswith(WEIGHT_KEYS)}
        stored, assign = read(list(fed)), assigned(fed)
        self._restore_rest = assigned(read([key for key in variables if key not in fed]))

        prefix = {self._prefix: str(folder.variables_index.with_suffix(""))}
        self._session.run(self._restore_rest, prefix)
        trim_heap()  # That first run has copied the graph, and the weights should not come on top of what it left.
        # The index says where each array lies in the file.
        shard, index = (digests_under(file, folder, manifest) for file in (folder.weights_shard, folder.weights_index))
        key = shard and (shard, index, tuple(fed))
        self.weights = _WEIGHTS.get(key, lambda: _Weights(self._session.run(stored, prefix) if stored else {}))
        self._session.run(assign, {fed[key]: self.weights[key] for key in fed})
        RELEASES.add(_release_arrays)


def _release_arrays() -> None:
    """TensorFlow lets go of the arrays that a deleted session was fed only when some session runs next."""
    with tf.Graph().as_default(), tf.compat.v1.Session(config=tf.compat.v1.ConfigProto(device_count={"GPU": 0})) as one:
        one.run(tf.no_op())


def _calls(signatures: Iterable[Any]) -> set[str]:
    return {tensor.name.partition(":")[0] for signature in signatures for tensor in signature.outputs.values()}


def _leave_out(graph: Any, signatures: list[Any]) -> None:
    """Deletes from a `GraphDef` each signature's call, the functions that nothing else reaches, and notes of shapes.

    A session needs no such note, and all its copies of them take 35 MB.
    """
    calls = _calls(signatures)
    for index in reversed(range(len(graph.node))):
        if graph.node[index].name in calls:
            del graph.node[index]
    functions, waiting = graph.library.function, list(graph.node)
    unreached = {function.signature.name: function for function in functions}
    while waiting:
        node = waiting.pop()
        if node.op != "VarHandleOp":
            node.attr.pop("_output_shapes", None)
        named = (function.name for value in node.attr.values() for function in (value.func, *value.list.func))
        for name in unreached.keys() & {node.op, *named}:
            waiting += unreached.pop(name).node_def
    for index in reversed(range(len(functions))):
        if functions[index].signature.name in unreached:
            del functions[index]


def _variables(graph: tf.Graph, meta_graph: Any) -> Iterator[tuple[str, tf.Tensor]]:
    """Yields each variable's key in the files and its handle. Only the restoring function joins the two."""
    call = graph.get_operation_by_name(meta_graph.saver_def.restore_op_name.partition(":")[0])
    name = next(node for node in meta_graph.graph_def.node if node.name == call.name).attr["f"].func.name
    function = next(function for function in meta_graph.graph_def.library.function if function.signature.name == name)
    handles = dict(zip((argument.name for argument in function.signature.input_arg), call.inputs, strict=True))
    nodes = {node.name: node for node in function.node_def}

    def maker(tensor: str) -> Any:
        return nodes[tensor.partition(":")[0]]

    for assignment in (node for node in function.node_def if node.op == "AssignVariableOp"):
        handle, value = assignment.input[:2]
        while maker(value).op == "Identity":
            value = maker(value).input[0]
        keys = maker(maker(value).input[1]).attr["value"].tensor.string_val  # Those that this `RestoreV2` reads.
        yield keys[int(value.rpartition(":")[2])].decode(), handles[handle]
