"""Where audio comes from: microphones, pipes and files."""
