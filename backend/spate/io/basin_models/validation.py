"""Validation of a basin model, whatever its file format."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from pydantic import ValidationError

from spate.elements import MAX_SUBBASINS, Element, Subbasin
from spate.settings.source import Source

_RESERVED_NAMES = {"time", "outlet"}  # columns of discharge.csv


def validate_topology(source: Source, elements: list[Element]) -> None:
    """Require one tree of uniquely named elements."""
    subbasin_names = [element.name for element in elements if isinstance(element, Subbasin)]
    if not 0 < len(subbasin_names) <= MAX_SUBBASINS:
        raise source.make_error(
            f"it has {len(subbasin_names)} sub-basins.", f"Give a model with 1 to {MAX_SUBBASINS}."
        )
    [(name, count)] = Counter(element.name for element in elements).most_common(1)
    if count > 1:
        raise source.make_error(f"{count} elements are named {name}.", "Make each name unique.")
    if reserved := _RESERVED_NAMES.intersection(subbasin_names):
        raise source.make_error(
            f"a sub-basin is named '{min(reserved)}', which is a column of discharge.csv.",
            "Rename the sub-basin.",
        )
    links = {element.name: element.downstream for element in elements}
    for name, downstream in links.items():
        if downstream and downstream not in links:
            raise source.make_error(
                f"{name} drains to {downstream}, which is not in the model.",
                "Correct its downstream link.",
            )
    try:
        TopologicalSorter({name: [downstream] for name, downstream in links.items()}).prepare()
    except CycleError as error:
        raise source.make_error(
            f"the downstream links form a cycle: {', '.join(reversed(error.args[1]))}.",
            "Link one of these elements towards the outlet.",
        ) from None
    if len(outlets := [name for name, downstream in links.items() if not downstream]) > 1:
        raise source.make_error(
            f"it has {len(outlets)} outlets: {', '.join(outlets[:8])}.",
            "Give all but one of them a downstream link.",
        )


@contextmanager
def translate_validation_error(source: Source, element_name: str) -> Iterator[None]:
    """Raise `InputError` for an element parameter that is out of range."""
    try:
        yield
    except ValidationError as error:
        details = error.errors()[0]
        if not details["loc"]:  # a rule on several parameters
            remedy = details.get("ctx", {}).get("error", details["msg"])
            raise source.make_error(
                f"the parameters of {element_name} are inconsistent.", f"{remedy}."
            ) from None
        raise source.make_error(
            f"the {details['loc'][0]} of {element_name} is {details['input']}.",
            f"{details['msg']}.",
        ) from None
