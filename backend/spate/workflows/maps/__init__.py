"""Where are flash floods likely? Each module is a command."""
