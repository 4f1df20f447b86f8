"""The syntaxes in which programs write their messages, and a translation that is checked against them."""
