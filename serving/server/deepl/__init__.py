"""DeepL's API: text, languages, glossaries, documents and usage."""
