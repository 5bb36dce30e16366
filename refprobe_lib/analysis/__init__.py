"""Predictions to tidy tables."""
