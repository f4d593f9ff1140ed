"""What is counted. Every figure comes from the same trials."""
