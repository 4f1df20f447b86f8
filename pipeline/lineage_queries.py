"""Keeps TFX's queries of ML Metadata from growing with the number of earlier runs.

TFX asks for the executions that are in several contexts, such as a pipeline, one of its runs and a node. ML Metadata
can no longer filter, so TFX reads every execution of each context, some fifty times a run. Starting from the run's own
few executions gives the same answer.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from tfx.orchestration.portable.input_resolution import channel_resolver
from tfx.orchestration.portable.mlmd import execution_lib

RUN_CONTEXT_TYPE = "pipeline_run"


@contextmanager
def starting_from_the_run() -> Iterator[None]:
    """Replaces TFX's two functions for that query while the block runs. A query across runs is left to them."""
    for_inputs = channel_resolver._get_executions_by_all_contexts
    for_retries = execution_lib.get_executions_associated_with_all_contexts

    def inputs(store: Any, contexts: list) -> list:
        found = _executions_of_one_run(store, contexts)
        return for_inputs(store, contexts) if found is None else found

    def retries(metadata_handle: Any, contexts: Iterable) -> list:
        found = _executions_of_one_run(metadata_handle.store, contexts := list(contexts))
        return for_retries(metadata_handle, contexts) if found is None else found

    with (
        patch.object(channel_resolver, "_get_executions_by_all_contexts", inputs),
        patch.object(execution_lib, "get_executions_associated_with_all_contexts", retries),
    ):
        yield


def _executions_of_one_run(store: Any, contexts: list) -> list | None:
    """Returns the executions that are in all the contexts, oldest first, or None if no context is a run."""
    types = store.get_context_types_by_id([context.type_id for context in contexts]) if contexts else []
    run_types = {kind.id for kind in types if kind.name == RUN_CONTEXT_TYPE}
    if not (runs := [context for context in contexts if context.type_id in run_types]):
        return None
    wanted = {context.id for context in contexts}
    return [
        execution
        for execution in sorted(store.get_executions_by_context(runs[0].id), key=lambda execution: execution.id)
        if wanted <= {context.id for context in store.get_contexts_by_execution(execution.id)}
    ]
