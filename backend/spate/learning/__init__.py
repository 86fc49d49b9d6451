"""Models, folds, selection and metrics. Samples are rows, features are columns."""
