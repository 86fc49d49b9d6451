"""Feature importance measures. `Predict` maps a feature matrix to one prediction per row."""

from collections.abc import Callable

from spate.compute import Array

type Predict = Callable[[Array], Array]
