"""scikit-learn's conventions, over training and a fitted model."""
