"""From devices' streams to stored events."""
