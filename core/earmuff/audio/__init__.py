"""Audio in and out: files, pipes, channels and rates."""

from earmuff.audio.files import read_blocks

__all__ = ["read_blocks"]
