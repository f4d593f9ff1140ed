"""From a recipe and a corpus to a bundle: check the data, fit, export."""

from collections import Counter
from itertools import islice
from pathlib import Path

import torch
from msgspec.structs import replace

from earmuff.bundle import MAX_CODES, SHIPPED, Bundle, check_no_bundle, load_bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.catalogue import data_credits, data_terms
from earmuff_data.datasets.classes import HOME_CLASSES, class_of
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.datasets.holdout import provenance
from earmuff_data.scenes.synthesis import CADENCED
from earmuff_evaluation.yamnet import open_yamnet
from earmuff_training.export import export_bundle, load_weights
from earmuff_training.fitting.curves import write_curves
from earmuff_training.fitting.hardware import choose_device
from earmuff_training.fitting.loop import CHECKPOINT, fit, new_networks
from earmuff_training.mixing.mixer import Mixer, mixing_workers
from earmuff_training.plugins import is_outside
from earmuff_training.recipe import Recipe, load_recipe

LEAST_CLIPS = 5
_FINISHING_SCENES = 192
_FETCH = "add a dataset with --data, or download one: earmuff data fetch starter"


def train_bundle(recipe: Recipe, corpus: Corpus, folder: Path, device: str = "auto") -> Bundle:
    """Train into `folder`, or resume there. It is not yet calibrated. `test` is never read."""
    training, held_out = corpus.split(*recipe.data.splits), corpus.split("val")
    _check_folder(folder)
    parent = load_bundle(recipe.network.start_from) if recipe.network.start_from else None
    _check_data(recipe, training, parent)
    if parent:
        recipe = following(parent, recipe)
    if recipe.method.teacher:
        open_yamnet(Path(recipe.method.teacher))
    place, validation = choose_device(device), held_out.speech and held_out.events
    source = Mixer(recipe, training, held_out if validation else None, mixing_workers(place))
    networks = new_networks(recipe, source)
    if parent:
        if parent.manifest.features != recipe.features:
            raise EarmuffError(f"{parent.name} has other features than the recipe; make them equal")
        load_weights(networks, source.labels, parent)
    else:
        networks.encoder.adapt(next(source.batches(0)).features)
    write_curves(fit(recipe, networks, source, folder, place), folder)
    if not recipe.network.frozen:
        batches = islice(source.batches(0), _FINISHING_SCENES // recipe.schedule.batch_size + 1)
        with torch.no_grad():
            networks.cpu().eval().encoder.finish(torch.cat([batch.features for batch in batches]))
    elif parent and recipe.method.discrete:  # each head stands alone
        kept = ["" if label in recipe.data.favoured else label for label in source.labels]
        load_weights(networks, kept, parent)
    learnt = provenance(training, parent)
    credits, terms = data_credits(learnt["datasets"]), data_terms(learnt["datasets"])
    return export_bundle(recipe, networks, source.labels, folder, credits, terms, learnt)


def following(parent: Bundle, recipe: Recipe) -> Recipe:
    """With the parent's network, and its rules wherever the recipe leaves `home`'s as they are.

    Those were calibrated on more data than a user has, so calibration should only raise them.
    """
    theirs, unset = parent.manifest.recipe.get("network", {}), load_recipe("home").rules
    shape = {key: theirs[key] for key in ("encoder", "embedding_dim") if key in theirs}
    # A bundle may come from a stranger, so it does not get to say what code is run.
    if is_outside(name := shape.get("encoder", "")) and name != recipe.network.encoder:
        raise EarmuffError(
            f"{parent.name} has an encoder of its own; if you trust it, set network.encoder={name}"
        )
    own = {label: rule for label, rule in recipe.rules.items() if rule != unset.get(label)}
    rules = recipe.rules | parent.manifest.rules | own
    return replace(recipe, network=replace(recipe.network, **shape), rules=rules)


def with_available_classes(recipe: Recipe, corpus: Corpus) -> Recipe:
    """Leave out those of `home`'s classes that the data has no clips for, unless that is all."""
    _check_speech(corpus.split(*recipe.data.splits))
    counts = _clip_counts(corpus.split(*recipe.data.splits), recipe.data.classes)
    lacking = {name for name in _to_learn(recipe) if not counts[name] and name in HOME_CLASSES}
    kept = tuple(name for name in recipe.data.classes if name not in lacking)
    return replace(recipe, data=replace(recipe.data, classes=kept)) if kept else recipe


def _to_learn(recipe: Recipe) -> list[str]:
    """The classes that need clips: all, but for those that a frozen network keeps."""
    network, data = recipe.network, recipe.data
    known = load_bundle(network.start_from).manifest.built_in if network.frozen else ()
    return [name for name in data.classes if name not in known or name in data.favoured]


def _clip_counts(corpus: Corpus, classes: tuple[str, ...]) -> Counter[str | None]:
    """Alarms and beeps need no recording, since their signals are standard and synthesised."""
    counts = Counter(class_of(clip.label, classes) for clip in corpus.events)
    return counts + Counter(dict.fromkeys(CADENCED, LEAST_CLIPS))


def _check_folder(folder: Path) -> None:
    if SHIPPED in folder.resolve().parents:
        raise EarmuffError(f"{folder}: is one of earmuff's own bundles; choose another --out")
    if not (folder / CHECKPOINT).exists():
        check_no_bundle(folder)


def _check_speech(corpus: Corpus) -> None:
    if not corpus.speech:
        raise EarmuffError(f"training needs speech, to learn to ignore it; {_FETCH}")


def _check_data(recipe: Recipe, corpus: Corpus, parent: Bundle | None) -> None:
    classes = recipe.data.classes
    if not classes or OTHER in classes or len(set(classes)) < len(classes):
        raise EarmuffError(f"the recipe's data.classes must list each class once, but not {OTHER}")
    # `home`'s rules are inherited, and stay unused where its classes are left out.
    inherited = {*HOME_CLASSES, *(parent.labels if parent else ())}
    if unknown := {*recipe.rules, *recipe.data.favoured} - {*classes, *inherited}:
        raise EarmuffError(
            f"the recipe names {', '.join(sorted(unknown))} in rules or favoured, but its classes"
            f" are {', '.join(classes)}"
        )
    if recipe.method.discrete and len(classes) >= MAX_CODES:
        raise EarmuffError(
            f"a private model has at most {MAX_CODES - 1} classes, but got {len(classes)};"
            " merge some, or leave some out"
        )
    _check_speech(corpus)
    counts = _clip_counts(corpus, classes)
    if few := [
        f"{name} has {counts[name]}" for name in _to_learn(recipe) if counts[name] < LEAST_CLIPS
    ]:
        raise EarmuffError(
            f"a class needs at least {LEAST_CLIPS} training clips, but {', '.join(few)};"
            " add clips, or leave the class out (`earmuff data show` counts them)"
        )
    if recipe.method.discrete and not counts[OTHER]:
        raise EarmuffError(f"training needs sounds that belong to none of the classes; {_FETCH}")
