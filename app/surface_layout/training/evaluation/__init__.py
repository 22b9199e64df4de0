"""Scoring a model on labelled photos."""
