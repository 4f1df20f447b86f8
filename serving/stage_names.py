"""What the graph's stages and the engine that runs between them agree on."""

PREPARE, SEARCH, REVISE = "stage_prepare", "stage_search", "stage_revise"
RESTORE, DETAILED, ATTENTION = "stage_restore", "stage_detailed", "stage_attention"  # One of these comes last.
IN_MEMORY = "stage_in_memory"  # It comes straight after the first.
EVIDENCE = "stage_evidence"  # From texts to what a calibration is fitted on.
STAGES = PREPARE, SEARCH, REVISE, RESTORE, DETAILED, ATTENTION, IN_MEMORY, EVIDENCE
STATE = "state_"  # Begins the name of each tensor that is only passed on.
BEST = "best_"  # Begins the names of the best translations of all rounds so far.
PACKING_OFFSET = 0x10000  # A row of tokens travels as a string, with a character past the surrogates for each.
HIDDEN_ENTRIES = "hidden_memory_entries"  # The name of a variable.
