"""From factors and flood cells to a validated model and its classes."""
