"""The code of a template language in a page: Jinja, Django, Liquid, Handlebars, Go, ERB, EJS, JSP and PHP."""

import re

from serving.documents.codes import Role

# Each is of bounded length, or many unclosed ones would take quadratic time. PHP's may run to the end of the file.
CODE = re.compile(
    r"""\{%-?\s*(?P<block>comment|highlight|verbatim)\b.{0,9999}?end(?P=block)\s*-?%\}
      | \{\{\{.{0,999}?\}\}\} | \{\{(?:(?!</script).){0,999}?\}\} | \{%.{0,999}?%\} | \{\#(?![\w-]+\s*[{}]).{0,999}?\#\}
      | <%.{0,9999}?%> | <\?(?:php\b|=).*?(?:\?>|\Z) | \$\{[^{}\n]{0,999}\}""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORD = r"(?:end\w*|if|elif|elsif|else|unless|for|empty|case|when|range|with|block\w*|plural\w*|macro|define|raw)\b"
_CONTROLS = re.compile(
    rf"<%(?![=-])|<\?php(?!\s+(?:echo|print)\b)|\{{\{{[-~]?\s*(?:[#/^]|{_KEYWORD})|\{{%[-+]?\s*{_KEYWORD}"
)


def role_of(code: str) -> Role:
    """No word may cross a condition or a loop. What prints a value stands for a word, and may move as one."""
    return "break" if _CONTROLS.match(code) else "mark" if code.startswith(("{#", "{{!")) else "word"
