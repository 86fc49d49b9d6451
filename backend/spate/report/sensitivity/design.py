"""The section on the parameter ranges of a sampling design."""

import pandas as pd

from spate.report.page import Section, Table
from spate.sensitivity.sobol import Ranges


def build_ranges_section(ranges: Ranges) -> Section:
    table = pd.DataFrame(ranges, ["Min", "Max"]).T
    return Section("The ranges", [Table("Each is sampled uniformly.", table, "g")])
