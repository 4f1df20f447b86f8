"""What the graph's stages and the engine that runs between them agree on."""

PREPARE, SEARCH = "stage_prepare", "stage_search"
RESTORE, DETAILED, ATTENTION = "stage_restore", "stage_detailed", "stage_attention"  # One of these comes last.
STAGES = PREPARE, SEARCH, RESTORE, DETAILED, ATTENTION
STATE = "state_"  # Begins the name of each tensor that is only passed on.
PACKING_OFFSET = 0x10000  # A row of tokens travels as a string, with a character past the surrogates for each.
HIDDEN_ENTRIES = "hidden_memory_entries"  # The name of a variable.
