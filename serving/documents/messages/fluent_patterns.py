"""The patterns of Project Fluent, as they stand in a file but without their indentation."""

import re

from fluent.syntax import FluentParser, ast

from serving.documents.codes import Code, Items, joined
from serving.documents.messages.syntax import Branch, Choice, MessageSyntaxError, Syntax
from serving.segments import PLURAL_FORMS

_LEAD = 'm = {""}'  # After it, a pattern's first character has no special meaning.
_SPECIAL = re.compile(r"[{}]|(?<=\n)[\[*.]")


class FluentPattern(Syntax):
    is_declared = True

    def parse(self, text: str) -> Items:
        if not re.search(r"[{}\n]", text):
            return [text]
        source = _LEAD + text.replace("\n", "\n ")
        try:
            message, *more = FluentParser().parse(source).body
        except RecursionError:
            raise MessageSyntaxError("it is nested too deep") from None
        if more or not isinstance(message, ast.Message) or message.attributes or not message.value:
            raise MessageSyntaxError("it is not one pattern")
        return _items(source, message.value.elements[1:], len(_LEAD), len(source))

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        return _SPECIAL.sub(r'{"\g<0>"}', text)


def span_of(node: ast.SyntaxNode) -> tuple[int, int]:
    assert node.span is not None
    return node.span.start, node.span.end


def _items(source: str, elements: list, start: int, end: int) -> Items:
    items = list[str | Code]()
    for placeable in (element for element in elements if isinstance(element, ast.Placeable)):
        first, last = span_of(placeable)
        is_choice = isinstance(placeable.expression, ast.SelectExpression)
        value = _choice(source, placeable) if is_choice else _raw(source, first, last)
        items += [_raw(source, start, first), Code("word", value)]
        start = last
    return joined([*items, _raw(source, start, end)])


def _choice(source: str, placeable: ast.Placeable) -> Choice:
    select = placeable.expression
    assert isinstance(select, ast.SelectExpression)
    start, end = span_of(placeable)
    head = source[start : span_of(select.variants[0])[0]].rstrip()
    position, branches = start + len(head), list[Branch]()
    names = [getattr(variant.key, "name", "") for variant in select.variants]  # A number has none.
    variable = re.search(r"\$[\w-]+", head)
    is_plural = variable and "other" in names and {*names} <= {"", *PLURAL_FORMS}
    for variant, name in zip(select.variants, names, strict=True):
        first, last = span_of(variant.value)
        inner = source[first:last]
        first, last = last - len(inner.lstrip()), first + len(inner.rstrip())
        form = name or "one" * (getattr(variant.key, "value", "") == "1")
        items = _items(source, variant.value.elements, first, last)
        branches.append(Branch(_raw(source, position, first), items, form=form * bool(is_plural)))
        position = last
    number = variable[0] if variable and is_plural else ""
    return Choice(head.replace("\n ", "\n"), branches, _raw(source, position, end), number, '"ordinal"' in head)


def _raw(source: str, start: int, end: int) -> str:
    return source[start:end].replace("\n ", "\n")


FLUENT = FluentPattern()
