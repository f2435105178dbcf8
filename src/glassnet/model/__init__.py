"""A fitted model as plain data. Prediction, the model file and the exporters all read this one description."""
