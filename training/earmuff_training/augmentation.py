"""The recipe's `augmentation` table: how training scenes vary. Every bundle records it.

A `Share` is a probability. A `Range` is drawn from evenly, and a `Ratios` evenly in its logarithm.
"""

from typing import Annotated

from msgspec import Meta, Struct

from earmuff.pipeline.degradation import Degradation

Share = Annotated[float, Meta(ge=0, le=1)]
_Decibels = Annotated[float, Meta(ge=-120, le=120)]
_Ratio = Annotated[float, Meta(ge=0.1, le=10)]
_Odds = Annotated[float, Meta(ge=0)]
_Hertz = Annotated[float, Meta(ge=20, le=20000)]
Range = tuple[_Decibels, _Decibels]
Ratios = tuple[_Ratio, _Ratio]


class Sounds(Struct, frozen=True, forbid_unknown_fields=True):
    """`speed` moves pitch and tempo together, and `tempo` repeats or skips frames."""

    speed: Ratios = (0.75, 1.33)
    tempo: Ratios = (0.7, 1.3)
    tempo_share: Share = 0.35
    glide_share: Share = 0.25  # the speed wanders
    blend_share: Share = 0.1  # two recordings of one label make a third
    harmonics_share: Share = 0.2  # distortion fills the octave that a narrow recording lacks
    cut_share: Share = 0.15  # only one burst of a recording is kept
    music_share: Share = 0.22  # of the recorded sounds of no class
    strange_share: Share = 0.2  # of the same: reversed or shifted, for what no dataset has
    strange_speed: Ratios = (0.55, 1.8)


class Synthetic(Struct, frozen=True, forbid_unknown_fields=True):
    """The share of each class's sounds that is synthesised."""

    alarm: Share = 0.85
    beep: Share = 0.65
    siren: Share = 0.25
    door_knock: Share = 0.35
    dog_bark: Share = 0.3
    cat: Share = 0.35
    baby_cry: Share = 0.22
    other: Share = 0.17


class Voices(Struct, frozen=True, forbid_unknown_fields=True):
    speed: Ratios = (0.82, 1.25)
    child_share: Share = 0.25
    child_speed: Ratios = (1.2, 1.8)
    tempo: Ratios = (0.55, 1.25)
    whisper_share: Share = 0.05
    glide_share: Share = 0.3  # the pitch swoops, as in play
    babble_share: Share = 0.05  # of the utterances: synthesised
    pause_seconds: Ratios = (0.1, 2.0)


class VoiceOdds(Struct, frozen=True, forbid_unknown_fields=True):
    """Against an ordinary utterance: a raised one, and the labels of sounds that are voices."""

    raised: _Odds = 3
    laughing: _Odds = 8
    children_playing: _Odds = 3
    sung_vowel: _Odds = 3
    yawning: _Odds = 3
    song: _Odds = 6


class Rooms(Struct, frozen=True, forbid_unknown_fields=True):
    """What lies between one sound and the microphone."""

    colour_db: Range = (0, 4)
    narrow_share: Share = 0.2  # recorded through another microphone, or played by a loudspeaker
    wall_share: Share = 0.04
    wall_hz: tuple[_Hertz, _Hertz] = (250, 2000)
    reverberant_share: Share = 0.68
    decay_seconds: Ratios = (0.28, 1.2)  # of a simulated room, by 60 dB
    measured_share: Share = 0.4  # of the reverberant, where the data has responses
    measured_speed: Ratios = (0.55, 1.4)
    direct_db: Range = (-14, 3)  # the first milliseconds, against the response as it came
    clipped_share: Share = 0.1
    clipped_db: Range = (-26, -3)


class Scenes(Struct, frozen=True, forbid_unknown_fields=True):
    """Levels are against the first sound's, which is `level_db` of full scale."""

    level_db: Range = (-52, -8)
    noise_db: Range = (-55, -14)
    loud_noise_share: Share = 0.16
    loud_noise_db: Range = (-14, -1)
    silent_share: Share = 0.08
    second_class_share: Share = 0.35
    second_class_db: Range = (-6, 6)
    more_others: Annotated[float, Meta(ge=0, le=10)] = 0.5  # a scene, on average
    more_others_db: Range = (-25, 0)
    brief_tries: Annotated[float, Meta(ge=0, le=10)] = 2  # more sounds, kept if they are brief
    repeat_share: Share = 0.3  # a short sound comes again and again
    speech_db: Range = (-3, 10)
    speech_over_others_db: Range = (-8, 22)
    speech_over_noise_db: Range = (-3, 50)


class Microphones(Struct, frozen=True, forbid_unknown_fields=True):
    """`other_degradations` stand in for the recipe's own in a share of the degraded scenes."""

    colour_db: Range = (0, 3)
    ripple_db: Range = (0, 1.5)
    narrow_share: Share = 0.35
    gain_control_share: Share = 0.12
    cut_off_share: Share = 0.08
    other_degradation_share: Share = 0.2
    other_degradations: tuple[Degradation, ...] = (
        Degradation("shuffle", block_frames=3),
        Degradation("shuffle", block_frames=5),
        Degradation("replace", delta=0.3),
        Degradation("replace", delta=0.7),
    )


class Mining(Struct, frozen=True, forbid_unknown_fields=True):
    """A stem serves `uses` scenes. One that raised a false event returns, in another room."""

    uses: Annotated[float, Meta(ge=1)] = 11
    probability: Share = 0.5  # of a false class, from which a stem is to blame
    share: Share = 0.2  # of an epoch's voices and other sounds, at most


class Augmentation(Struct, frozen=True, forbid_unknown_fields=True):
    sounds: Sounds = Sounds()
    synthetic: Synthetic = Synthetic()
    voices: Voices = Voices()
    voice_odds: VoiceOdds = VoiceOdds()
    rooms: Rooms = Rooms()
    scenes: Scenes = Scenes()
    microphones: Microphones = Microphones()
    mining: Mining = Mining()
