"""Writing tables as CSV files and workbooks."""

from pathlib import Path
from typing import Any

import pandas as pd


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe."""
    escaped = {
        name: table[name].map(_escape_formula) for name in table.select_dtypes(["object", "string"])
    }
    table = table.assign(**escaped).rename(columns=_escape_formula)
    table.to_csv(path, index=False, float_format="%.9g")


def write_workbook(path: Path, sheets: dict[str, pd.DataFrame]) -> None:
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        for name, table in sheets.items():
            table.to_excel(workbook, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet = workbook.sheets[name]
            for column in sheet.columns:
                max_length = max(len(str(cell.value)) for cell in column)
                sheet.column_dimensions[column[0].column_letter].width = min(max_length, 30) + 2
                for cell in column:
                    if cell.data_type == "f":  # a name such as =1+1 is text, not a formula
                        cell.data_type = "s"


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value
