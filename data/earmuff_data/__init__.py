"""Recordings, and the scenes that are made from them."""
