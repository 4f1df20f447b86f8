"""The code of a template language in a page: Jinja, Django, Liquid, Handlebars, Go, ERB, EJS, JSP and PHP."""

import re

from serving.documents.codes import Role

# None reaches past the next of its kind, or many unclosed ones would take quadratic time. PHP's may run to the end.
CODE = re.compile(
    r"""\{%-?\s*(?P<block>comment|highlight|verbatim)\b(?:(?!\{%-?\s*(?P=block)).)*?end(?P=block)\s*-?%\}
      | \{\{\{(?:(?!\{\{).)*?\}\}\} | \{\{(?:(?!\{\{|</script).)*?\}\} | \{%(?:(?!\{%).)*?%\}
      | \{\#(?![\w-]+\s*[{}])(?:(?!\{\#).)*?\#\} | <%(?:(?!<%).)*?%> | <\?(?:php\b|=).*?(?:\?>|\Z) | \$\{[^{}\n]*\}""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORD = r"(?:end\w*|if|elif|elsif|else|unless|for|empty|case|when|range|with|block\w*|plural\w*|macro|define|raw)\b"
_CONTROLS = re.compile(
    rf"<%(?![=-])|<\?php(?!\s+(?:echo|print)\b)|\{{\{{[-~]?\s*(?:[#/^]|{_KEYWORD})|\{{%[-+]?\s*{_KEYWORD}"
)


def role_of(code: str) -> Role:
    """No word may cross a condition or a loop. What prints a value stands for a word, and may move as one."""
    return "break" if _CONTROLS.match(code) else "mark" if code.startswith(("{#", "{{!")) else "word"
