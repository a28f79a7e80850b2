"""Fitting a model's parts. Serving never imports this package."""
