"""ICU's MessageFormat, which Flutter, FormatJS and Angular use."""

import re

from pyicumessageformat import Parser

from serving.documents.codes import Code, Items, joined
from serving.documents.messages.syntax import Branch, Choice, MessageSyntaxError, Syntax
from serving.segments import PLURAL_FORMS

HAS_A_CHOICE = re.compile(r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,")
_PARSER = Parser({"require_other": False})  # Angular does without it.
_QUOTED = re.compile(r"''|('[{}#](?:[^']|'')*+'?(?:\w+'[{}](?:[^']|'')*+'?)*)")

type _Tokens = list[dict[str, str]]  # In reverse, so that the next is the last.


class Icu(Syntax):
    reserved = re.compile("[|@<>]")

    def __init__(self, is_declared: bool) -> None:
        self.is_declared = is_declared

    def parse(self, text: str) -> Items:
        if "{" not in text and "}" not in text:
            return _text(text)
        try:
            _PARSER.parse(text, tokens := list[dict[str, str]]())
        except SyntaxError as error:
            raise MessageSyntaxError(error) from None
        return _message(tokens[::-1])

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        """Flutter does not read `''` as one apostrophe unless it is told to, but every dialect takes a curly one."""
        return text.replace("'", "’")


def _text(raw: str) -> Items:
    parts = _QUOTED.split(raw)
    return joined([(Code("word", part) if part else "'") if index % 2 else part for index, part in enumerate(parts)])


def _message(tokens: _Tokens) -> Items:
    items = list[str | Code]()
    while tokens and tokens[-1] != {"type": "syntax", "text": "}"}:
        token = tokens.pop()
        if token["type"] == "syntax":
            items.append(_argument(tokens))
        else:
            items += _text(token["text"]) if token["type"] == "text" else [Code("word", token["text"])]
    return items


def _argument(tokens: _Tokens) -> Code:
    """Takes what follows an opening brace."""
    pending, said, head, branches = "{", dict[str, str](), "", list[Branch]()
    while (token := tokens.pop()) != {"type": "syntax", "text": "}"}:
        if token["type"] == "syntax" and token["text"] == "{":
            form = (
                {"=1": "one"}.get(said["selector"], said["selector"]) if said["type"] == "plural" else said["selector"]
            )
            is_named = said["type"] != "select" and form in PLURAL_FORMS
            branches.append(Branch(pending + "{", _message(tokens), tokens.pop()["text"], form * is_named))
            pending = ""
            continue
        if token["type"] == "selector" and not head:
            head, pending = pending.rstrip(), pending[len(pending.rstrip()) :]
        said[token["type"]] = token["text"]
        pending += token["text"]
    if not branches:
        return Code("word", pending + "}")
    number = said["name"] * (said["type"] != "select")
    return Code("word", Choice(head, branches, pending + "}", number, said["type"] == "selectordinal"))


ICU, LIKELY_ICU = Icu(True), Icu(False)
