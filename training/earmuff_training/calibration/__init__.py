"""Chooses a trained model's thresholds on held-out recordings."""
