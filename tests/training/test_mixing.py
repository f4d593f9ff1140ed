import numpy as np
import pytest
import soundfile
import torch

from earmuff_data.datasets.clips import Response
from earmuff_evaluation.yamnet import CLASS_ROWS
from earmuff_training.augmentation import Rooms
from earmuff_training.fitting.batches import UNSURE
from earmuff_training.fitting.hardware import training_threads
from earmuff_training.mixing import calls
from earmuff_training.mixing.mixer import Mixer
from earmuff_training.mixing.propagation import Propagation
from earmuff_training.mixing.teacher import teacher_scores

PLAIN = {
    "sounds": {"speed": [1, 1], "harmonics_share": 0},
    "rooms": {"colour_db": [0, 0], "narrow_share": 0, "wall_share": 0, "clipped_share": 0},
    "scenes": {"noise_db": [-60, -60], "loud_noise_share": 0, "more_others": 0},
    "microphones": {
        "colour_db": [0, 0],
        "ripple_db": [0, 0],
        "narrow_share": 0,
        "cut_off_share": 0,
    },
}


def test_a_pair_differs_only_by_its_speech(tiny, toy):
    batch = next(Mixer(tiny(schedule={"batch_size": 32}), toy.split("train")).batches(0))
    (quiet, spoken), speech = batch.twins(batch.features), batch.twins(batch.speech)
    assert batch.pairs == 12
    assert torch.equal(*batch.twins(batch.labels))
    assert speech[0].sum() == 0 < speech[1].sum()
    assert torch.isfinite(batch.features).all()
    assert (spoken - quiet).mean() > 0.1


def test_a_window_has_the_classes_that_sound_in_it(tiny, toy):
    data = {
        "scene_hops": 12,
        "degraded_share": 0,
        "paired_share": 1,
        "class_share": 1,
        "other_share": 0,
    }
    recipe = tiny(data=data, augmentation=PLAIN, schedule={"batch_size": 128})
    batch = next(Mixer(recipe, toy.split("train")).batches(0))
    hops = batch.features[:64, :, 0].unflatten(1, (-1, 10)).amax(dim=2)
    windows, labels = torch.maximum(hops[:, 1:], hops[:, :-1]), batch.labels[:64]
    peak = windows.amax(dim=(1, 2))[:, None]
    for column, bands in [(1, slice(13, 20)), (2, slice(37, 44))]:  # 800 and 2,500 Hz
        level = windows[..., bands].amax(dim=2) - peak
        assert level[labels[..., column] == 1].quantile(0.05) > -6
        assert level[labels[..., column] == 0].quantile(0.95) < -6
    assert (labels[..., 1:] == 1).all(dim=-1).any()
    assert torch.equal(labels[..., 0] == 1, (labels[..., 1:] == 0).all(dim=-1))
    assert set(labels.unique().tolist()) == {UNSURE, 0, 1}


@pytest.mark.parametrize(
    ("make", "label"),
    [
        (calls.barks, "dog_bark"),
        (calls.meows, "cat"),
        (calls.cries, "baby_cry"),
        (calls.babble, ""),
    ],
)
def test_yamnet_takes_each_synthetic_call_for_its_own_kind(yamnet, make, label):
    rng, kinds = np.random.default_rng(0), ("dog_bark", "cat", "baby_cry")
    sounds = (make(None, 16000, rng).astype("f4") for _ in range(20))
    scores = np.array([teacher_scores(str(yamnet), sound, 16000).max(axis=0) for sound in sounds])
    means = {kind: scores[:, CLASS_ROWS[kind]].max(axis=1).mean() for kind in kinds}
    assert max(means | {"": 0.15}, key=(means | {"": 0.15}).get) == label


def test_the_number_of_workers_changes_no_batch(tiny, toy):
    recipe = tiny(schedule={"steps_per_epoch": 18, "batch_size": 2})
    alone, shared = (Mixer(recipe, toy.split("train"), workers=n).batches(1) for n in (0, 2))
    with training_threads():  # as in a run, since BLAS rounds otherwise on more threads
        for ours, theirs in zip(alone, shared, strict=True):
            torch.testing.assert_close(ours.features, theirs.features)


def test_a_voice_that_adds_an_event_returns_in_the_next_epoch(tiny, toy):
    changes = {"data": {"class_share": 0, "other_share": 0}, "schedule": {"batch_size": 2}}
    source = Mixer(tiny(**changes, augmentation={"mining": {"share": 1}}), toy.split("train"))
    next(source.batches(0))
    source.mine(torch.tensor([[1.0, 1], [0, 0]]))  # in the empty room
    assert not len(source.state())
    source.mine(torch.tensor([[0.0, 0], [0, 1]]))
    ((kind, seed),) = source.state().tolist()
    source.restore(torch.tensor([[kind, seed + n] for n in range(1, 64)]))
    for _ in source.batches(1):
        source.mine(torch.tensor([[0.0, 0], [0, 1]]))
    assert {again - seed for _, again in source.state().tolist()} <= set(range(64))
    assert len(source.state())


def test_a_measured_room_is_used(tmp_path):
    echo = np.zeros(8000)
    echo[[100, 4100]] = 0.9
    soundfile.write(tmp_path / "echo.wav", echo, 16000)
    response = Response(tmp_path / "echo.wav", "", "room", "train")
    rooms = Rooms((0, 0), 0, 0, reverberant_share=1, measured_share=1, measured_speed=(1, 1))
    click = np.ones(1, "f4")
    heard = np.abs(Propagation(rooms, [response], 16000)(click, np.random.default_rng(0)))
    assert heard[2000:].argmax() + 2000 - heard[:2000].argmax() == pytest.approx(4000, abs=2)
