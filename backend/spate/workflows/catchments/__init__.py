"""Which sub-basins drive the flood at the outlet? Each module is a command."""
