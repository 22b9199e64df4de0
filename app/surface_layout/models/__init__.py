"""Trained models, and the predictors that turn a photo into a Layout with them."""
