"""Datasets as users have them: layouts, manifests, splits and downloads."""
