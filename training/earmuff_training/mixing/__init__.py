"""Training scenes, mixed on the fly."""
