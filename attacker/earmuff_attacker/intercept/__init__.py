"""Records what a device sends, and trains a speech detector on it."""
