"""Print docs/settings.md, from the settings models."""

import inspect

from spate.settings import WORKFLOWS
from spate.settings.base import Option

INTRODUCTION = """\
# Settings

<!-- Written by `make docs` from backend/spate/settings. -->

A setting has one name everywhere: `--label-field` on the command line is `label_field` in a study
file and in Python, and `LABEL_FIELD` in Processing. Every command also takes `--out DIR` and
`--json`. [Inputs](inputs.md) says how to name a layer, a band or a column of a file.
"""


def format_row(option: Option) -> str:
    kind = ", ".join(option.choices) if option.choices else option.kind
    default = "required" if option.required else option.default
    default_text = "" if default in (None, []) or option.kind == "boolean" else default
    repeats = ", repeatable" if option.multiple else ""
    return f"| `{option.flag}` | {kind}{repeats} | {default_text} | {option.title}. {option.help} |"


def format_reference() -> str:
    lines = [INTRODUCTION]
    first_commands: dict[str, str] = {}
    for command, model in WORKFLOWS.items():
        lines += [f"## spate {command}\n", f"{inspect.getdoc(model)}\n"]
        shared: dict[str, list[str]] = {}
        rows = []
        for option in model.list_options():
            if first_commands.setdefault(format_row(option), command) == command:
                rows.append(format_row(option))
            else:
                shared.setdefault(first_commands[format_row(option)], []).append(f"`{option.flag}`")
        if rows:
            lines += ["| flag | value | default | meaning |", "|---|---|---|---|", *rows, ""]
        lines += [f"As for `{other}`: {', '.join(flags)}.\n" for other, flags in shared.items()]
    return "\n".join(lines)


if __name__ == "__main__":
    print(format_reference(), end="")
