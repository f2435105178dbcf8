"""TableClassifier and TableRegressor."""
