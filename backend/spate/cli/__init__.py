"""Flags in; progress and errors out."""
