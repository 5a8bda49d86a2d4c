"""Mistakes that a user can mend, and the checks that name them."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any


class UserError(Exception):
    """Names the file or key, the cause and the fix. The command prints it without a traceback and exits 2."""


class Stopped(KeyboardInterrupt):
    """By Ctrl-C or SIGTERM. The command prints the `advice`, and exits as that `signal` would have made it."""

    def __init__(self, signal: int, advice: str = "") -> None:
        super().__init__(advice)
        self.signal = signal


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, torch raises a plain RuntimeError."""
    by_type = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return by_type or "can't allocate memory" in str(error)


def printable(text: object) -> str:
    """Spell out control characters, with which a name from a file could drive a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in str(text))


def suggestion(found: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(found, list(known), n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Expected one of: {', '.join(sorted(known))}."


def check_keys(found: Collection[str], where: str, required: Iterable[str] = (), optional: Iterable[str] = ()) -> None:
    """Refuse unknown and missing keys of the config entry at the dotted path `where`."""
    required = list(required)
    known = {*required, *optional}
    prefix = f"{where}." if where else ""
    for key in found:
        if key not in known:
            raise UserError(f"Unknown config key '{prefix}{key}'. {suggestion(str(key), known)}")
    for key in required:
        if key not in found:
            raise UserError(f"The config key '{prefix}{key}' is missing. Add it.")


def check_choice(found: Any, where: str, choices: Collection[str]) -> None:
    if found not in list(choices):
        raise UserError(f"'{where}' cannot be {found!r}. {suggestion(str(found), choices)}")


def check_count(found: Any, where: str, least: int = 1) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < least:
        raise UserError(f"'{where}' must be a whole number of at least {least}, but is {found!r}.")
