"""Which clips a bundle may fairly be scored on, from what its recipe says that it learnt from."""

from earmuff.bundle import Bundle
from earmuff_training.catalogue import DATASETS
from earmuff_training.corpus import Corpus, EventClip, SpeechClip


def held_out(bundle: Bundle, corpus: Corpus, split: str | None = None) -> tuple[Corpus, str]:
    """The clips of a split, or of `all`, and the name of the selection.

    The default is `val`, and with it every clip of a user's folder that has no splits of its own,
    if the bundle cannot have learnt from that folder.
    """
    if split is not None:
        return (corpus if split == "all" else corpus.split(split)), split

    def fresh(clip: EventClip | SpeechClip) -> bool:
        own = not clip.split_given and clip.dataset not in DATASETS
        return own and not _may_know(bundle, clip.dataset)

    events = tuple(clip for clip in corpus.events if clip.split == "val" or fresh(clip))
    speech = tuple(clip for clip in corpus.speech if clip.split == "val" or fresh(clip))
    if not any(map(fresh, events + speech)):
        return Corpus(events, speech), "val"
    return Corpus(events, speech), "all" if all(map(fresh, events)) else "val+unsplit"


def trained_on(bundle: Bundle, corpus: Corpus) -> list[str]:
    """The datasets of which `corpus` holds a split that the bundle was trained on."""
    splits = bundle.manifest.recipe.get("data", {}).get("splits", ["train"])
    datasets = {clip.dataset for clip in corpus.events + corpus.speech if clip.split in splits}
    return sorted(dataset for dataset in datasets if _may_know(bundle, dataset))


def _may_know(bundle: Bundle, dataset: str) -> bool:
    """A user's folder may have been renamed, so any two that are not public count as the same."""
    names = bundle.manifest.recipe.get("data", {}).get("datasets")
    if names is None or dataset in names:
        return True
    return dataset not in DATASETS and any(name not in DATASETS for name in names)
