"""Installation of the backend, and communication with it as a child process."""
