"""Measurements. Run each as `python -m benchmarks.NAME`; docs/ gives the results."""
