"""Report sections of the susceptibility commands."""
