"""The sentences that open a map's report, written from its typed summary."""

from collections.abc import Iterator, Sequence

from spate.report.maps.summary import ApplySummary, ClassifiedSummary, MapSummary
from spate.susceptibility.classes import CLASS_NAMES, HIGH_CLASSES
from spate.susceptibility.intervals import compute_share_interval
from spate.susceptibility.validation import is_better_than_chance

_TERRAIN_LIMITS = (
    "Terrain finds floods along rivers and streams. It is weak on rain floods in towns, and "
    "cannot tell places apart on a very flat plain."
)


def write_map_headline(summary: MapSummary) -> list[str]:
    """How good the map is, what drives it, and where not to trust it."""
    if summary.auc_spatial_interval is None:
        return [
            "With no flood inventory, this map rests on the terrain alone. It is untested here.",
            _describe_area(summary),
            _TERRAIN_LIMITS,
        ]
    sentences = [_describe_skill(summary)]
    if has_failed(summary):
        sentences.append(
            "That is not clearly better than guessing. Do not plan with this map: it needs more "
            "floods, or better factors."
        )
    if summary.model_weight == 0:
        sentences.append(
            f"The model that was fitted to the records (AUC {summary.auc_model:.3f}) did not "
            "reliably improve on the terrain, so places are ranked by the terrain alone."
        )
    sentences.append(_describe_capture(summary))
    if not has_failed(summary) and summary.model_weight != 0:
        sentences += _describe_drivers(summary)
    if summary.leaking_factors:
        names = _join_names(summary.leaking_factors)
        sentences.append(f"Left out for mirroring the positions of the floods: {names}.")
    return [*sentences, *_describe_limits(summary)]


def write_apply_headline(summary: ApplySummary, original: MapSummary) -> list[str]:
    sentences = [_describe_area(summary)]
    if change := summary.class_change_km2:
        sentences.append(
            f"Against the original map, {change.up:,.1f} km² move up a class or more and "
            f"{change.down:,.1f} km² move down."
        )
    if has_failed(original):
        sentences.insert(
            0,
            f"The original map failed its test: its AUC of {original.auc_spatial:.3f} is not "
            "clearly better than guessing. Do not plan with this map.",
        )
    if original.auc_spatial is None:
        sentences.append("The map rests on the terrain alone, and has never been tested.")
    else:
        sentences.append(
            "This run tests nothing: the validation of the original run holds only for the ground "
            "on which it was tested."
        )
    return [*sentences, *_describe_limits(summary)]


def has_failed(summary: MapSummary) -> bool:
    interval = summary.auc_spatial_interval
    return interval is not None and not is_better_than_chance(interval)


def describe_test_area(summary: MapSummary) -> str:
    """A noun phrase. A summary of format 1 does not record the size."""
    if summary.test_area_km2 is None:
        return "the surveyed area"
    kind = "near the records" if summary.test_area == "near_records" else "of the survey"
    return f"the {summary.test_area_km2:,.{0 if summary.test_area_km2 >= 10 else 1}f} km² {kind}"


def _describe_skill(summary: MapSummary) -> str:
    assert summary.auc_spatial is not None and summary.auc_spatial_interval is not None
    low, high = summary.auc_spatial_interval
    baseline, auc = "the terrain", summary.auc_terrain
    if auc is None:
        baseline, auc = "height above drainage", summary.auc_hand or 0
    return (
        f"In {describe_test_area(summary)}, on ground that the model had not seen, a flooded place "
        f"scored higher than another place {100 * summary.auc_spatial:.0f} times in 100 (AUC "
        f"{summary.auc_spatial:.3f}; 95% interval {low:.2f} to {high:.2f}; "
        f"{summary.flood_samples:,} flood samples). Guessing gets 50, and {baseline} alone gets "
        f"{100 * auc:.0f}."
    )


def _describe_area(summary: ClassifiedSummary) -> str:
    share = _sum_classes(summary, HIGH_CLASSES, "area_share")
    return f"The High and Very high classes cover {share:.0%} of the area."


def _describe_capture(summary: MapSummary) -> str:
    def describe_classes(names: Sequence[str]) -> tuple[str, str]:
        floods = _sum_classes(summary, names, "held_out_flood_share")
        interval = ""
        if summary.effective_floods:
            low, high = compute_share_interval(floods, summary.effective_floods)
            interval = f" ({100 * low:.0f} to {high:.0%})"
        return f"{_sum_classes(summary, names, 'surveyed_share'):.0%}", f"{floods:.1%}{interval}"

    high_area, high_floods = describe_classes(HIGH_CLASSES)
    low_area, low_floods = describe_classes(CLASS_NAMES[:1])
    return (
        f"The High and Very high classes cover {high_area} of that ground and hold {high_floods} "
        f"of its held-out floods. Very low covers {low_area} and holds {low_floods}."
    )


def _describe_drivers(summary: MapSummary) -> Iterator[str]:
    match summary.leading_themes:
        case [theme]:
            yield f"The score depends most on “{theme}”."
        case [_, _, *_] as themes if len(themes) <= 3:
            yield (
                f"The score depends most on {_join_names(sorted(themes))}. The records cannot "
                "tell which of these comes first."
            )
        case [_, *_]:
            yield "The records are too few to single out what the score depends on most."


def _describe_limits(summary: ClassifiedSummary) -> Iterator[str]:
    if summary.basis == "terrain":
        yield _TERRAIN_LIMITS
        return
    remote = summary.evidence_shares.none if summary.evidence_shares else 0
    if remote >= 0.005 and summary.basis == "records_and_terrain":
        yield (
            f"On {remote:.0%} of the map, which is hatched, there are no records of similar ground "
            "nearby. There the map rests on the terrain, and is untested."
        )
    elif remote >= 0.005:
        yield (
            f"On {remote:.0%} of the map, which is hatched, there are no records of similar ground "
            "nearby. This method learns such ground as dry, so a low class there does not mean "
            "that it is safe. The default method falls back on the terrain."
        )
    if summary.applicable_share is not None:
        share = 1 - summary.applicable_share - remote
        if share >= 0.005:
            yield (
                f"{'A further ' if remote >= 0.005 else ''}{share:.0%} of the map is unlike any "
                "ground that the model learnt from: it is outside the area of applicability."
            )
    yield "The map cannot show kinds of flood that are missing from the inventory."


def _sum_classes(summary: ClassifiedSummary, names: Sequence[str], field: str) -> float:
    return sum(getattr(row, field) for row in summary.classes if row.name in names)


def _join_names(names: Sequence[str]) -> str:
    *first, last = (f"“{name}”" for name in names)
    return f"{', '.join(first)} and {last}" if first else last
