"""A workspace's folders, its lease and the records of its runs."""
