"""Where codes wait until the cloud has them."""
