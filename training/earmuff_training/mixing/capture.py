"""From the versions of a scene to features, through one random microphone and degradation."""

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import clocked_order
from earmuff.pipeline.features import HOP_SECONDS, log_power, mel_frequencies, mel_power
from earmuff_data.scenes.microphones import control_gains_db, microphone_response, random_curve
from earmuff_training.recipe import Recipe

_MICROPHONES = 2048


class Capture:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._settings = recipe, recipe.augmentation.microphones
        features, settings = recipe.features, self._settings
        moved = recipe.degradation.frame_samples(features.sample_rate)
        if recipe.degradation.method != "none" and moved != features.frame_samples:
            raise EarmuffError("the degradation's frame_ms must match the features' frame_samples")
        hz, rng = mel_frequencies(features)[1:-1], np.random.default_rng(recipe.seed)
        self._gains = np.empty((_MICROPHONES, features.mels), np.float32)
        for gain in self._gains:
            curve = random_curve(hz, rng.uniform(*settings.colour_db), rng)
            gain[:] = 10 ** (rng.normal(curve, rng.uniform(*settings.ripple_db)) / 10)
            if rng.random() < settings.narrow_share:
                gain *= microphone_response(hz, rng)

    def __call__(self, versions: Floats, rng: Generator) -> tuple[Floats, int]:
        """(n, frames, samples) -> (n, frames, channels, mels), and the hops before any cut-off."""
        recipe, settings, features = self._recipe, self._settings, self._recipe.features
        power = np.stack([mel_power(audio.ravel(), features) for audio in versions])
        power *= self._gains[rng.integers(_MICROPHONES)]
        if rng.random() < settings.gain_control_share:
            seed, seconds = rng.integers(2**32), HOP_SECONDS / features.hop_frames
            for scene, audio in zip(power, versions, strict=True):
                levels = 10 * np.log10(np.square(audio).mean(axis=1) + 1e-12)
                gains = control_gains_db(levels, seconds, np.random.default_rng(seed))
                scene *= 10 ** (gains[:, None, None] / 10)
        frames = end = versions.shape[1]
        if rng.random() < settings.cut_off_share:  # as at the end of a file
            end = rng.integers(max(frames - 3 * features.hop_frames, features.hop_frames), frames)
            power[:, end:] = 0
        if recipe.degradation.method != "none" and rng.random() < recipe.data.degraded_share:
            degradation, others = recipe.degradation, settings.other_degradations
            if others and rng.random() < settings.other_degradation_share:
                degradation = others[rng.integers(len(others))]
            # A shuffle's blocks start where they can in a stream.
            block = degradation.block_frames if degradation.method == "shuffle" else 1
            lead = rng.integers(block) * features.hop_frames % block if block else 0
            power = power[:, (clocked_order(frames + lead, degradation, rng)[lead:] - lead).clip(0)]
        return log_power(power), end // features.hop_frames
