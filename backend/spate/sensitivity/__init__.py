"""Global sensitivity analysis: designs, Sobol' indices, metamodels, HBV and HyMod."""
