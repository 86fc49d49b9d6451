"""Which parameters of a hydrologic model matter? Each module is a command."""
