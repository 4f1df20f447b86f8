"""Which texts of a repository's locale files are people's, and which are drafts or stale."""
