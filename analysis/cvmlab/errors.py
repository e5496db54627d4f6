"""Errors that the user can mend."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest right one, or else the choices."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from: {', '.join(choices[:20]) or 'none'}"
