"""What drives a river's temperature, and with what lag? Each module is a command."""
