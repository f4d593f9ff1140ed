"""Alerts to MQTT and webhooks: at least once, live ones first, and never in a stream's way."""
