"""An LSTM of a river's temperature, and its interpretation."""
