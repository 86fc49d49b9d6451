"""What a command module implements, what it is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

from spate.compute import Mapper, map_parallel
from spate.io.runs.run_directory import StagingDirectory
from spate.io.runs.summary import Summary
from spate.progress import Progress
from spate.report.page import Section
from spate.settings.base import Settings


@dataclass(frozen=True)
class Context:
    staging: StagingDirectory
    progress: Progress
    map_tasks: Mapper = map_parallel  # on local threads, or on a cluster
    # Takes a setting and a description of its input, which `spate check` shows to the user.
    add_note: Callable[[str, str], None] = lambda setting, message: None

    @property
    def output_directory(self) -> Path:
        return self.staging.output_directory

    def create_child(self, end_fraction: float) -> Self:
        """For a nested command, whose progress ends at `end_fraction` of this one's."""
        return replace(self, progress=self.progress.create_child(end_fraction))


@dataclass(frozen=True)
class Result[S: Summary]:
    summary: S
    sections: Sequence[Section]  # of the report
    settings: Settings | None = None  # to record in study.toml, if not those that were given


class Command[S: Settings, I](Protocol):
    """A module with these two functions. `spate check` calls only the first."""

    def load_inputs(self, settings: S, context: Context, /) -> I:
        """Read and validate every input, and raise `InputError` for any that is unusable."""

    def run(self, settings: S, inputs: I, context: Context, /) -> Result:
        """Compute, and write the output files into `context.output_directory`."""
