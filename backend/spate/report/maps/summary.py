"""The typed figures of a map run, as summary.json stores them and the headline quotes them."""

from typing import Literal

from pydantic import Field

from spate.io.runs.summary import OMIT_IF_NONE, Breaks, Record, Summary

type Basis = Literal["terrain", "records", "records_and_terrain"]


class ClassStatistics(Record):
    name: str
    score_up_to: float
    area_km2: float
    area_share: float
    floods: int | None = OMIT_IF_NONE
    surveyed_share: float | None = OMIT_IF_NONE
    held_out_flood_share: float | None = OMIT_IF_NONE
    held_out_flood_share_interval: tuple[float, float] | None = OMIT_IF_NONE


class EventTest(Record):
    column: str
    dated: bool
    floods: int
    auc: float


class BlendMemberFigures(Record):
    weight: float
    selected_features: list[str]


class ClassCounts(Record):
    floods: list[int]
    area_share: list[float]


class CandidateFigures(Record):
    threshold: float
    selected_features: list[str]
    performance: dict[str, dict[str, float | None]]  # by fold, then by metric
    classes: dict[str, ClassCounts]  # by scheme


class MethodFigures(Record):
    """Each method sets its own."""

    selected_features: list[str] = Field(default_factory=list)
    features: list[str] = Field(default_factory=list)
    leading_themes: list[str] | None = OMIT_IF_NONE  # those that could be the strongest
    model_weight: float | None = OMIT_IF_NONE  # of the fitted model, against the terrain model
    auc_model: float | None = OMIT_IF_NONE
    models: dict[str, BlendMemberFigures] | dict[str, CandidateFigures] | None = OMIT_IF_NONE
    shap_by_theme: dict[str, float] | None = OMIT_IF_NONE
    importance_by_theme: dict[str, float] | None = OMIT_IF_NONE
    importance_by_factor: dict[str, float] | None = OMIT_IF_NONE
    better_model: str | None = OMIT_IF_NONE
    agreement: list[list[float]] | None = OMIT_IF_NONE


class EvidenceShares(Record):
    none: float
    near_records: float
    surveyed: float


class ValidationFigures(Record):
    """With no inventory they keep their defaults, as do those that format 1 lacks."""

    auc_spatial: float | None = None
    auc_spatial_interval: tuple[float, float] | None = None
    auc_random: float | None = None
    auc_hand: float | None = None
    auc_terrain: float | None = None
    event_test: EventTest | None = None
    test_area: Literal["surveyed", "near_records"] | None = None
    test_area_km2: float | None = None
    flood_samples: int = 0
    other_samples: int = 0
    effective_floods: float | None = None
    records: dict[str, int] = Field(default_factory=dict)
    block_size_m: float | None = None


class ClassifiedSummary(Summary):
    """What `map` and `apply` share."""

    intended_use: str
    breaks: Breaks
    classes: list[ClassStatistics]
    basis: Basis | None = None
    evidence_shares: EvidenceShares | None = None
    applicable_share: float | None = OMIT_IF_NONE
    driver_agreement: float | None = OMIT_IF_NONE
    exposure: list[dict[str, str | float]] | None = OMIT_IF_NONE  # the sheet Totals


class MapSummary(MethodFigures, ValidationFigures, ClassifiedSummary):
    preset: str
    leaking_factors: list[str] = Field(default_factory=list)
    stream_area_km2: float


class ClassChange(Record):
    down: float
    same: float
    up: float


class ApplySummary(ClassifiedSummary):
    class_change_km2: ClassChange | None = OMIT_IF_NONE
    same_scores_as: str | None = OMIT_IF_NONE
    auc_spatial: float | None = None
    auc_random: float | None = None
    original_failed: bool = False  # whether the model failed its validation
