"""Epochs, schedules, stopping and solvers, on top of the engine."""
