"""The conclusions of a temperature run, in a few sentences."""

import numpy as np
import pandas as pd

from spate.temperature.evaluation import Skill
from spate.temperature.interpretation import DriverResponse


def compose_headline(
    target: str,
    skill: Skill,
    importance: pd.DataFrame,
    top_response: DriverResponse,
    air_temperature: str,
    warming_scenario: str,
) -> list[str]:
    top_driver = top_response.driver.name
    drivers_sentence = (
        f"It depends most on {', '.join(importance.index[:3])}. The effect of {top_driver} is "
        f"strongest at a lag of {top_response.peak_lag} days, and half of it has come by day "
        f"{top_response.median_lag}."
    )
    if not skill.is_tested:
        return [
            "The test period has no observations, so the predictions are untested.",
            drivers_sentence,
        ]
    sentences = [
        f"In the test period the model predicts {target} with an RMSE of {skill.rmse:.3g} (NSE "
        f"{skill.nse:.3f}). A simple line on air temperature gets {skill.baseline_rmse:.3g}.",
        drivers_sentence,
    ]
    if skill.is_poor:
        sentences.append("That is a poor fit, so put little trust in what the model depends on.")
    if top_driver == air_temperature and not np.isnan(skill.heatwave_warmed):
        sentences.append(
            f"Heatwave days in the test period: {skill.heatwave_observed:,.0f} observed, "
            f"{skill.heatwave_predicted:,.0f} predicted, and {skill.heatwave_warmed:,.0f} with "
            f"{warming_scenario}."
        )
    return sentences
