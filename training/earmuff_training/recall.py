"""The recall of a bundle's old classes, before and after a change."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from earmuff.text.tables import table


class Recall(Struct, frozen=True):
    before: float
    after: float
    sounds: int

    @classmethod
    def of(cls, hits: Sequence[tuple[bool, bool]]) -> "Recall":
        """For each sound, whether it was heard before and after."""
        before, after = (round(sum(each) / len(hits), 3) for each in zip(*hits, strict=True))
        return cls(before, after, len(hits))


def recall_table(recalls: Mapping[str, Recall]) -> str:
    return table(
        [
            {
                "class": label,
                "recall before": f"{recall.before:.2f}",
                "after": f"{recall.after:.2f}",
                "sounds": recall.sounds,
            }
            for label, recall in recalls.items()
        ]
    )
