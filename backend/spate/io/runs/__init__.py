"""Run directories, their summaries and their saved models."""
