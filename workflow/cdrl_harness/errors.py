"""Errors that are shown as one message, and the matching of names as people type them."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the user can put right. Shown without a traceback."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Say where any UserError raised inside comes from."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{where}: {error}") from None


def simplify(name: str) -> str:
    """Letter case, hyphens, underscores and spaces do not tell names apart."""
    return re.sub(r"[-_\s]", "", name).casefold()


def find(name: str, known: Iterable[str]) -> str | None:
    matches = [option for option in known if simplify(option) == simplify(name)]
    return name if name in matches else next(iter(matches), None)


def unknown(kind: str, name: str, known: Iterable[str], otherwise: str = "") -> UserError:
    options = {simplify(option): option for option in known}
    if nearest := difflib.get_close_matches(simplify(name), options, n=1):
        return UserError(f"unknown {kind} {name!r}; did you mean {options[nearest[0]]!r}?")
    listed = ", ".join(list(options.values())[:40]) if not otherwise or len(options) < 40 else "cdrl list"
    listed += f"; {otherwise}" * bool(otherwise)
    return UserError(f"unknown {kind} {name!r}; choose from: {listed}")


def choose(kind: str, name: str, known: Iterable[str], otherwise: str = "") -> str:
    known = list(known)
    if (match := find(name, known)) is None:
        raise unknown(kind, name, known, otherwise)
    return match
