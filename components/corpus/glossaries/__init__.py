"""The glossary as a file: a table, a catalogue or a termbase."""
