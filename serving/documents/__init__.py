"""Translates files, and writes them back in their own format.

Libraries only parse a file, and the translations are put into its original text or XML. Writing it anew with them would
rewrap PO files and reformat Markdown.
"""
