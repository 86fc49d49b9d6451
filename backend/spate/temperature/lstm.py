"""One LSTM layer with a linear output, and its training. Only this module imports PyTorch."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from spate.compute import Array, map_parallel
from spate.temperature.dataset import WINDOW_DAYS, Dataset, get_window_rows
from spate.temperature.encoding import Encoding
from spate.temperature.model import HIDDEN_SIZE, Weights
from spate.temperature.periods import Periods

torch.set_num_threads(1)  # networks and batches run in parallel, and results are deterministic

_TRAIN_BATCH_SIZE, _PREDICT_BATCH_SIZE = 16, 64  # windows
_WARM_UP_DAYS = 60  # at the start of a training window, with no loss
_LEARNING_RATE, _EMA_DECAY = 0.005, 0.98
_STEPS_PER_EPOCH = 25
MAX_EPOCHS, _MAX_EPOCHS_WITHOUT_IMPROVEMENT = 100, 8


class LSTMRegressor(torch.nn.Module):
    def __init__(self, input_count: int, seed: int = 0) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(input_count, HIDDEN_SIZE, batch_first=True)
        self.output = torch.nn.Linear(HIDDEN_SIZE, 1)
        generator, bound = torch.Generator().manual_seed(seed), HIDDEN_SIZE**-0.5
        for parameter in self.parameters():
            torch.nn.init.uniform_(parameter, -bound, bound, generator)

    def forward(self, x: torch.Tensor, state: object = None) -> tuple[torch.Tensor, object]:
        """A prediction for every day of each sequence, and the final state."""
        hidden, state = self.lstm(x, state)
        return self.output(hidden)[..., 0], state

    def export_weights(self) -> Weights:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def load_weights(self, weights: Weights) -> Self:
        self.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        return self


@dataclass(frozen=True)
class Ensemble:
    """The mean of several networks, with inputs and outputs in the user's units."""

    networks: Sequence[LSTMRegressor]
    encoding: Encoding

    @classmethod
    def from_weights(cls, weights: Sequence[Weights], encoding: Encoding) -> Self:
        input_count = len(encoding.inputs)
        return cls([LSTMRegressor(input_count).load_weights(item) for item in weights], encoding)

    def predict(self, windows: Array) -> Array:
        """For the last day of each window."""
        batches = split_batches(windows)
        return np.concatenate([self.predict_sequences(None, batch)[0][:, -1] for batch in batches])

    def predict_rows(self, dataset: Dataset, rows: Array) -> Array:
        predictions = map_parallel(
            lambda batch: self.predict(dataset.get_windows(batch)), split_batches(rows)
        )
        return np.concatenate(list(predictions))

    def predict_sequences(self, history: Array | None, *sequences: Array) -> list[Array]:
        """For every day of each of `sequences`, which all start from the state after `history`."""

        def to_tensor(values: Array) -> torch.Tensor:
            return torch.from_numpy(self.encoding.transform_inputs(values))

        history_x = None if history is None else to_tensor(history)
        sequence_xs, outputs = list(map(to_tensor, sequences)), []
        with torch.no_grad():
            for network in self.networks:
                state = None if history_x is None else network(history_x)[1]
                outputs.append(torch.cat([network(x, state)[0] for x in sequence_xs]))
        mean = torch.stack(outputs).mean(0).numpy()
        return np.split(self.encoding.inverse_transform_target(mean), len(sequences))


def split_batches(items: Array) -> list[Array]:
    return np.split(items, range(_PREDICT_BATCH_SIZE, len(items), _PREDICT_BATCH_SIZE))


def train_ensemble(
    dataset: Dataset, encoding: Encoding, periods: Periods, seed: int, on_epoch: Callable[[], None]
) -> tuple[Ensemble, list[float]]:
    """A network for each validation period, and the validation RMSE of each."""

    def train_member(index: int) -> tuple[LSTMRegressor, float]:
        validation_mask = periods.validation_masks[index]
        train_mask = periods.train_mask & ~validation_mask
        member_seed = seed * 100 + index
        return train_network(dataset, encoding, train_mask, validation_mask, member_seed, on_epoch)

    members = map_parallel(train_member, range(len(periods.validation_masks)))
    networks, validation_rmses = zip(*members, strict=True)
    return Ensemble(networks, encoding), list(validation_rmses)


def train_network(
    dataset: Dataset,
    encoding: Encoding,
    train_mask: Array,
    validation_mask: Array,
    seed: int,
    on_epoch: Callable[[], None] = lambda: None,
) -> tuple[LSTMRegressor, float]:
    """Train with early stopping, and return the best network and its validation RMSE.

    Both masks select labelled rows only. Every day of a window after its warm-up has a loss, so
    one pass trains on about 300 days. The result is an exponential moving average of the weights.
    """
    x = torch.from_numpy(encoding.transform_inputs(dataset.inputs))
    y = torch.from_numpy(
        np.nan_to_num(encoding.target.transform(dataset.observed.astype(np.float32)))
    )
    rng = np.random.default_rng(seed)
    train_rows, loss_mask = np.flatnonzero(train_mask), torch.from_numpy(train_mask)
    validation_windows, validation_day_mask = _plan_validation_windows(validation_mask)

    network = LSTMRegressor(x.shape[1], seed)
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_EMA_DECAY))
    averaged.update_parameters(network)  # the average starts from the initial weights

    def train_batch() -> None:
        # A window may end after its station's last day, so that all days are equally likely.
        last_rows = rng.choice(train_rows, _TRAIN_BATCH_SIZE)
        last_rows += rng.integers(WINDOW_DAYS - _WARM_UP_DAYS, size=_TRAIN_BATCH_SIZE)
        rows = get_window_rows(last_rows.clip(max=len(x) - 1))
        mask = loss_mask[rows[:, _WARM_UP_DAYS:]]
        errors = (network(x[rows])[0] - y[rows])[:, _WARM_UP_DAYS:]
        optimiser.zero_grad()
        ((errors * mask).square().sum() / mask.sum().clamp(min=1)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        averaged.update_parameters(network)

    def compute_validation_rmse() -> float:
        with torch.no_grad():
            errors = averaged(x[validation_windows])[0] - y[validation_windows]
        return float(errors[validation_day_mask].square().mean().sqrt()) * encoding.target.spread

    best_network, rmses = averaged.module, []
    for _ in range(MAX_EPOCHS):
        for _ in range(_STEPS_PER_EPOCH):
            train_batch()
        rmses.append(compute_validation_rmse())
        if rmses[-1] == min(rmses):
            best_network = copy.deepcopy(averaged.module)
        on_epoch()
        if len(rmses) - 1 - np.argmin(rmses) >= _MAX_EPOCHS_WITHOUT_IMPROVEMENT:
            break
    return best_network, min(rmses)


def _plan_validation_windows(validation_mask: Array) -> tuple[Array, Array]:
    """The rows of windows whose second halves cover `validation_mask`, and the days to score."""
    rows, warm_up_days = np.flatnonzero(validation_mask), WINDOW_DAYS // 2
    last_rows = [rows[-1]]
    while (uncovered := rows[rows <= last_rows[-1] - (WINDOW_DAYS - warm_up_days)]).size:
        last_rows.append(uncovered[-1])
    windows = get_window_rows(np.array(last_rows))
    return windows, validation_mask[windows] & (np.arange(WINDOW_DAYS) >= warm_up_days)
