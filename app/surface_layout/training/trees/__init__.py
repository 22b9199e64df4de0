"""Training of the boosted trees."""
