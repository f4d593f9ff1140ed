"""Datasets, mixing, networks, training, export and evaluation."""
