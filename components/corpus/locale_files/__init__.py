"""A source file and its translation as entries under keys, and how to change some entries and no other byte."""
