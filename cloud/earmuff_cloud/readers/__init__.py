"""Stored events on their way out: followed live, listed or exported."""
