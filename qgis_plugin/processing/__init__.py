"""The `spate` Processing provider, and the conversion of its parameters to a study file."""
