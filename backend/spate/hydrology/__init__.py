"""Sub-basins, their rainfall-runoff model, and their importance to the discharge at the outlet."""
