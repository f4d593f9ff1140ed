"""Long talk in a room where nothing else happens: dry, and through measured rooms."""

from dataclasses import replace
from functools import partial

from earmuff_attacker.audit.groups import pick
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.scenes.rooms import measured_response, reverberate

QUIET = Topic(
    "quiet",
    "speech in a quiet room",
    {"window": Limit(0.53, True), "minute": Limit(0.53), "10_minutes": Limit(0.58, True)},
    extrapolated=("60_minutes",),
    talk_events=Limit(1, True),
    control_floor=0.95,
    in_headline=True,
)
MEASURED_ROOMS = Topic(
    "measured_rooms",
    "speech in measured rooms",
    {"minute": Limit(0.53), "10_minutes": Limit(0.58)},
    "impulse responses of rooms",
    optional=True,
    extrapolated=("60_minutes",),
    talk_events=Limit(1, True),
)


def quiet(trial: Trial) -> Batch:
    batch = Batch(empty := trial.quiet_room(), [])
    for household in trial.households(trial.fold.ordinary):
        scene, (mark,) = trial.conversation(QUIET.name, empty, household)
        batch.spoken.append((scene, [mark]))
        if trial.fold.rooms:
            response = measured_response(pick(trial.fold.rooms, trial.rng), trial.rate)
            room = partial(reverberate, response=response)
            marks = [replace(mark, topic=MEASURED_ROOMS.name)]
            batch.spoken.append((replace(scene, room=room), marks))
    return batch


SCENARIOS = [Scenario(quiet, (QUIET, MEASURED_ROOMS))]
