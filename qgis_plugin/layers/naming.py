"""Unique names for layer groups, layouts and files."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count


def make_unique_name(name: str, is_taken: Callable[[str], object], separator: str = " ") -> str:
    """Return the first of "name", "name 2", ... for which `is_taken` returns a false value."""
    candidates = (name if number == 1 else f"{name}{separator}{number}" for number in count(1))
    return next(candidate for candidate in candidates if not is_taken(candidate))
