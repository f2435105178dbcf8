"""Judging a fitted model: its scores, what it relies on, a diagnosis, and the report."""
