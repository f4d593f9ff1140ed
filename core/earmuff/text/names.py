"""Labels as earmuff stores them, from however people write them."""

import unicodedata


def plain_name(text: str) -> str:
    """`Dog Bark` and `dog-bark` are both `dog_bark`."""
    folded = unicodedata.normalize("NFKC", text).lower()
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    return "_".join("".join(kept).split())
