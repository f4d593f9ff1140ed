"""The error that users see."""


class EarmuffError(Exception):
    """Bad input or a bad setting. The message is one line, with the cause and the remedy."""
