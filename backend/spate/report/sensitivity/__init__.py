"""Report sections of the parameter sensitivity commands."""
