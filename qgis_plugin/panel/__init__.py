"""The docked panel: a page for each question, built on the Processing algorithms."""
