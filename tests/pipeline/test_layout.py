"""What import-linter cannot hold of the layout."""

import grimp

PACKAGES = ("pipeline", "components", "serving", "model")


def test_no_import_runs_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None, exclude_type_checking_imports=True)

    assert not [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if imported != module and graph.chain_exists(imported, module)
    ]
