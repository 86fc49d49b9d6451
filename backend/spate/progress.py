"""Progress events of a running command."""

from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import Any

from spate.errors import InputWarning

type Event = dict[str, Any]  # one JSON line; docs/formats.md lists the keys
type Listener = Callable[[Event], None]


class Progress:
    """Sends a command's stages to a listener, and collects its warnings for the report."""

    def __init__(self, listener: Listener | None = None) -> None:
        self.send: Listener = listener or (lambda event: None)
        self.warnings: list[str] = []
        self._lock = Lock()
        self._stage = ""
        self._start = self._end = 0.0

    def start_stage(self, name: str, end_fraction: float) -> None:
        """Begin a stage that ends when `end_fraction` of the whole command is complete."""
        self._stage, self._start, self._end = name, self._end, end_fraction
        self._send_progress(0.0)

    def track[T](self, items: Iterable[T], total: int) -> Iterator[T]:
        """Yield `items`, reaching the end of the stage at item number `total`."""
        for count, item in enumerate(items, start=1):
            self._send_progress(count / total)
            yield item

    def tick(self, estimated_total: int) -> None:
        """Count one step of an unknown number. The end of the stage is approached, not reached."""
        with self._lock:
            self._start += (self._end - self._start) / estimated_total
            self._send_progress(0.0)

    def track_estimated[T](self, items: Iterable[T], estimated_total: int = 100) -> Iterator[T]:
        for item in items:
            self.tick(estimated_total)
            yield item

    def create_child(self, end_fraction: float) -> Progress:
        """For a nested command, whose range 0 to 1 is mapped to end at `end_fraction`."""
        start, self._end = self._end, end_fraction

        def send_scaled(event: Event) -> None:
            if event["event"] == "progress":
                event = event | {"done": round(start + event["done"] * (end_fraction - start), 4)}
            self.send(event)

        child = Progress(send_scaled)
        child.warnings = self.warnings
        return child

    def warn(self, warning: InputWarning) -> None:
        self.warnings.append(str(warning))
        self.send({"event": "warning", **warning.to_dict()})

    def _send_progress(self, stage_fraction: float) -> None:
        fraction = self._start + stage_fraction * (self._end - self._start)
        self.send({"event": "progress", "stage": self._stage, "done": round(fraction, 4)})
