"""The device's half of the pipeline: degrade, remove rumble, log-mel, encoder, gate."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from earmuff.arrays import Audio, Codes, Floats
from earmuff.bundle import ENCODER, MANIFEST, Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import Context, class_scores
from earmuff.pipeline.degradation import Degradation, Degrade, StreamDegrader, parse_degradation
from earmuff.pipeline.features import log_mel
from earmuff.pipeline.gate import OTHER, Gate, class_bits
from earmuff.pipeline.heads import Heads
from earmuff.pipeline.rumble import remove_rumble
from earmuff.pipeline.stateful import Stateful
from earmuff.pipeline.tokens import TokenGate
from earmuff.text.names import plain_name

_BATCH_HOPS = 17  # a file's block; larger batches fall out of the processor's cache
# Once it has freed a block this large, glibc keeps a batch's arrays for the next. Otherwise it
# returns them to the system, whose page faults then take a quarter of a long file's time.
np.empty(8 << 20, np.uint8)


def stream_degradation(bundle: Bundle, degrade: Degrade) -> Degradation:
    """The bundle's own, as a text such as `drop:0.7` changes it; or the settings given."""
    if isinstance(degrade, Degradation):
        return degrade
    changes = {} if degrade is None else parse_degradation(degrade)
    return msgspec.structs.replace(bundle.manifest.degradation, **changes)


class EncoderStream:
    """Runs a bundle's encoder (F) over one recording.

    Window `i` stands for the second that starts at `i * HOP_SECONDS`. The output is
    (windows, classes) of probabilities, the scores that a codebook names, or (windows, dim).
    """

    def __init__(self, bundle: Bundle) -> None:
        self._manifest = manifest = bundle.manifest
        features = bundle.encoder.get_inputs()[0]
        settings = manifest.features
        width = len(manifest.built_in) if manifest.discrete else manifest.embedding_dim
        width = manifest.codebook.width if manifest.codebook else width
        shapes = features.shape[1:], bundle.encoder.get_outputs()[0].shape[1:]
        if shapes != ([settings.hop_frames, settings.channels, settings.mels], [width]):
            raise EarmuffError(
                f"{bundle.path}: {MANIFEST} does not fit {ENCODER}; copy the bundle again"
            )
        self._encoder = Stateful(bundle.encoder)
        self._shape = (-1, *features.shape[1:])
        self._hop = settings.hop_samples
        self._held = np.zeros(0, np.float32)
        self._history = np.zeros(settings.history_samples, np.float32)
        self._to_skip = manifest.delay_hops
        self._samples = 0
        self._hidden = manifest.embedding_dim * bundle.teachable
        self._nothing = np.zeros((0, width), np.float32), np.zeros((0, self._hidden), np.float32)
        self._taught = None
        if manifest.lessons:
            self._taught = bundle.heads[0], Heads(manifest.labels, bundle.heads[1])

    def push(self, audio: Audio, last: bool = False) -> Floats:
        return self.hear(audio, last)[0]

    def hear(self, audio: Audio, last: bool = False) -> tuple[Floats, Floats]:
        """The outputs, and the hidden vectors: (windows, dim), or (windows, 0) if it has none."""
        self._samples += len(audio)
        if len(self._held):
            audio = np.concatenate([self._held, audio])
        if last and self._samples:
            # Fill the last window with silence, and the time that the encoder looks past it.
            short = max(-self._samples % self._hop, 2 * self._hop - self._samples)
            end, frame = len(audio), self._manifest.features.frame_samples
            audio = np.pad(audio, (0, short + (self._manifest.delay_hops - 1) * self._hop))
            if begun := end % frame:  # an offset that ended within a frame would click
                audio[end : end - begun + frame] = audio[end - begun : end].mean()
        whole, batch = len(audio) - len(audio) % self._hop, _BATCH_HOPS * self._hop
        self._held = audio[whole:].copy()
        batches = [self._run(audio[i : min(i + batch, whole)]) for i in range(0, whole, batch)]
        outputs, hidden = (
            batches[0]
            if len(batches) == 1
            else map(np.concatenate, zip(self._nothing, *batches, strict=True))
        )
        skip = min(self._to_skip, len(outputs))
        self._to_skip -= skip
        outputs, hidden = outputs[skip:], hidden[skip:]
        if self._taught:
            projection, heads = self._taught
            outputs = heads.push(outputs, projection(hidden))
        return outputs, hidden

    def _run(self, audio: Audio) -> tuple[Floats, Floats]:
        settings = self._manifest.features
        features = log_mel(remove_rumble(audio, settings), settings, self._history)
        if len(self._history):
            self._history = np.concatenate([self._history, audio])[-len(self._history) :]
        outputs, *hidden = self._encoder.run(features.reshape(self._shape))
        return outputs, hidden[0] if self._hidden else outputs[:, :0]


class Coder:
    """An encoder's outputs -> what is sent. Of a gated one, `only` these classes are."""

    def __init__(self, bundle: Bundle, only: Collection[str] | None = None) -> None:
        self._manifest = manifest = bundle.manifest
        self._tokens = manifest.codebook and TokenGate(manifest.codebook)
        if not manifest.gated:
            if only is not None:
                raise EarmuffError(
                    f"{bundle.name} sends {manifest.sends}, which hold every class;"
                    " leave out --only"
                )
            return
        self._gate = Gate([bundle.rule(label) for label in manifest.labels])
        self._bits = class_bits(len(manifest.labels))
        self._allowed = self._bits.sum(dtype=np.uint32)
        if only is None:
            return
        names = {plain_name(label): label for label in manifest.labels if label != OTHER}
        wanted = [plain_name(name) for name in only]
        if unknown := [name for name in wanted or ["nothing"] if name not in names]:
            raise EarmuffError(
                f"--only names {', '.join(unknown)}, but the classes of {bundle.name} are"
                f" {', '.join(names.values())}"
            )
        self._allowed = self._bits @ np.isin(manifest.labels, [names[name] for name in wanted])

    def push(self, outputs: Floats, last: bool = False) -> Codes:
        if not self._manifest.gated:
            return self._tokens.push(outputs, last) if self._tokens else outputs
        if self._manifest.sends_sets:
            return self._gate.push(outputs, last) & self._allowed
        # Format 1 hears only the likeliest event, and sends its number.
        likeliest = np.arange(len(self._bits)) == 1 + outputs[:, 1:].argmax(axis=1)[:, None]
        sets = self._gate.push(np.where(likeliest, outputs, -1), last) & self._allowed
        return self._bits.searchsorted(sets).astype(np.uint8)


class Heard(NamedTuple):
    """Some windows' codes, with what they came from. Only the codes may leave the device.

    `scores` is (windows, labels): what the gate read, or else what the cloud makes of them.
    """

    codes: Codes
    scores: Floats
    hidden: Floats


class Embedder:
    """Turns one recording, at the bundle's sample rate, into exactly what a device sends.

    Without a `seed`, degradation is seeded by the operating system. Only tests and audits, which
    need the same draw twice, should give one.
    """

    def __init__(
        self,
        bundle: Bundle,
        degrade: Degrade = None,
        seed: int | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        self.degradation = stream_degradation(bundle, degrade)
        rng = np.random.default_rng(seed)
        self._degrader = StreamDegrader(self.degradation, bundle.sample_rate, rng)
        self._encoder, self._coder = EncoderStream(bundle), Coder(bundle, only)
        self._context = Context(bundle)
        self._bundle, self._ahead = bundle, self._encoder.hear(np.zeros(0, np.float32))

    def push(self, audio: Audio, last: bool = False) -> Codes:
        """The codes that this audio completes; with `last`, all that remain.

        How many come back depends only on how many samples went in.
        """
        return self._coder.push(self._encoder.push(self._degrader.push(audio, last), last), last)

    def hear(self, audio: Audio, last: bool = False) -> Heard:
        """In place of `push`, for the device's owner."""
        outputs, hidden = self._encoder.hear(self._degrader.push(audio, last), last)
        codes = self._coder.push(outputs, last)
        if not self._bundle.manifest.gated:
            scores = class_scores(self._bundle, self._context.push(codes))
            return Heard(codes, scores, scores[:, :0])
        done = len(codes)  # the gate is a window behind
        outputs, hidden = map(np.concatenate, zip(self._ahead, (outputs, hidden), strict=True))
        self._ahead = outputs[done:], hidden[done:]
        return Heard(codes, outputs[:done], hidden[:done])

    def stream(self, blocks: Iterable[Audio]) -> Iterator[Codes]:
        """The codes of a whole recording, block by block."""
        for block in blocks:
            yield self.push(block)
        yield self.push(np.zeros(0, np.float32), last=True)
