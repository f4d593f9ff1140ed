"""Alerts to MQTT and webhooks: at least once, in order, and never in a stream's way."""
