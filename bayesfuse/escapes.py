"""Users' text, made safe to show in a terminal, a page or a figure."""

import re

# Control characters but tab and newline, the marks that reverse the direction of text, and undecodable bytes.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: str) -> str:
    """As Python would spell it in ASCII."""
    return text.encode("unicode_escape").decode()


def without_controls(text: str) -> str:
    """With each control character shown as its escape."""
    return _CONTROLS.sub(lambda found: escaped(found[0]), text)
