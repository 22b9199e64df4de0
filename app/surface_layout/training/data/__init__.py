"""Labelled photos on disk, and what their labels mean."""
