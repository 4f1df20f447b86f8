"""All that `pipeline` keeps only for earlier releases: their names."""

from model.old_names import OldNames

MOVED = {
    "pipeline.cli.exits": "pipeline.exits",
    "pipeline.cli.models": "pipeline.models",
    "pipeline.cli.screen": "pipeline.screen",
}
RENAMED = {"pipeline.graph": {"EMBEDDED_BEAM": "components.runners:EMBEDDED"}}
OLD_NAMES = OldNames(MOVED, RENAMED)
