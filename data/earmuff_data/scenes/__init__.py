"""What a microphone hears: sounds and talk, at their levels, in a room."""
