"""A trained model as plain arrays, which can be stored and validated without PyTorch."""

from dataclasses import dataclass

from spate.compute import Array
from spate.temperature.encoding import Encoding

type Weights = dict[str, Array]  # the state dictionary of one network

HIDDEN_SIZE = 64
_GATE_COUNT = 4


@dataclass(frozen=True)
class TemperatureModel:
    weights: list[Weights]
    encoding: Encoding
    climatology: Array  # by day of the year and driver
    summed_columns: list[str]  # aggregated to days by their sum, not their mean

    def __post_init__(self) -> None:
        gate_size = _GATE_COUNT * HIDDEN_SIZE
        expected_shapes = {
            "lstm.weight_ih_l0": (gate_size, len(self.encoding.inputs)),
            "lstm.weight_hh_l0": (gate_size, HIDDEN_SIZE),
            "lstm.bias_ih_l0": (gate_size,),
            "lstm.bias_hh_l0": (gate_size,),
            "output.weight": (1, HIDDEN_SIZE),
            "output.bias": (1,),
        }
        for weights in self.weights:
            if {name: array.shape for name, array in weights.items()} != expected_shapes:
                raise ValueError("the weights do not have the shapes of the network")
