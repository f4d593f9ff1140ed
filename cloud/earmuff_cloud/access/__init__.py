"""Keys, credentials, and who may do what."""
