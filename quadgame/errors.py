"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input. The text says what failed, why, and what to do; commands print it and exit with 2."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a name that is not among `choices`."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(known)}" if known else "remove it"
