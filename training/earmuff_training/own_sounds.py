"""Adds a user's folder of sounds to a recipe and a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, fetched, load_corpus
from earmuff_training.recipe import Recipe

_NEW_RULE = Rule(step_windows=6)  # or the length of its events would tell of speech


def with_own_sounds(recipe: Recipe, folder: Path, data: Sequence[Path]) -> tuple[Recipe, Corpus]:
    """Each subfolder becomes a class, beside the recipe's.

    A user has few clips, so all of them are trained on, unless the folder has splits of its own.
    """
    own = load_corpus([folder])
    corpus = load_corpus([folder, *(data or fetched())])
    unsplit = {clip for clip in own.events if not clip.split_given}
    events = (replace(clip, split="train") if clip in unsplit else clip for clip in corpus.events)
    corpus = replace(corpus, events=tuple(events))
    known = recipe.data.classes
    names = {clip.label for clip in own.events} - {OTHER}
    favoured = {
        name if (same := class_of(name, known)) in (None, OTHER) else same for name in names
    }
    if not favoured:
        raise EarmuffError(f"{folder}: has no class; put each one's clips in a folder of its own")
    classes = (*known, *sorted(favoured - set(known)))
    settings = msgspec.structs.replace(
        recipe.data, classes=classes, favoured=tuple(sorted({*favoured, *recipe.data.favoured}))
    )
    rules = dict.fromkeys(classes[len(known) :], _NEW_RULE) | recipe.rules
    return msgspec.structs.replace(recipe, data=settings, rules=rules), corpus
