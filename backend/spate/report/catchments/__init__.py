"""Report sections of the sub-basin commands."""
