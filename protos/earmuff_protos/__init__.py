"""The wire between a device and a cloud."""
