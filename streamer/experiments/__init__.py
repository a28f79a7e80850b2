"""Training and research that run the engine."""
