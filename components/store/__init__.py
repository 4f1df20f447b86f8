"""The workspace: its layout, records, ledger, caches, leases and versions, and their repair and pruning."""
