"""A demonstration of each question, on simulated inputs."""
