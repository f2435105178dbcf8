"""How table models are trained: the features, the ensemble, and what is learned from held-out rows."""
