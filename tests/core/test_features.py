import librosa
import numpy as np
import pytest

from earmuff.pipeline.features import Features, log_mel, mel_power

THESIS = Features(44100, 441, (1411,), 64, "hamming")


def sound(samples):
    noise = np.random.default_rng(0).normal(0, 0.01, samples)
    return (noise + 0.3 * np.sin(np.linspace(0, 60, samples) ** 2)).astype("f4")


def reference(audio, settings, size, hop):
    return librosa.feature.melspectrogram(
        y=audio,
        sr=settings.sample_rate,
        n_fft=size,
        hop_length=hop,
        window=settings.window,
        center=False,
        n_mels=settings.mels,
    ).T


def test_the_default_features_are_librosas():
    audio, settings = sound(16000), Features()
    power = mel_power(audio, settings)
    assert power.shape == (20, 5, 64)
    np.testing.assert_allclose(power[:, 0], reference(audio, settings, 800, 800), rtol=2e-3)
    short = reference(audio.reshape(20, 800), settings, 320, 160)
    np.testing.assert_allclose(power[:, 1:], short.transpose(2, 0, 1), rtol=2e-3)


def test_the_thesis_features_are_librosas():
    audio = sound(44100)
    expected = reference(np.pad(audio, (970, 0)), THESIS, 1411, 441)
    assert expected.shape == (100, 64)
    np.testing.assert_allclose(mel_power(audio, THESIS)[:, 0], expected, rtol=2e-3)


def test_history_continues_a_stream():
    audio = sound(44100)
    later = log_mel(audio[22050:], THESIS, audio[22050 - 970 : 22050])
    np.testing.assert_allclose(later, log_mel(audio, THESIS)[50:], atol=1e-4)


def test_moving_frames_only_moves_their_features():
    audio, order = sound(16000), np.random.default_rng(0).permutation(20)
    moved = log_mel(audio.reshape(20, 800)[order].ravel(), Features())
    np.testing.assert_allclose(moved, log_mel(audio, Features())[order], atol=1e-4)


@pytest.mark.parametrize("samples", [0, 799, 1600])
def test_silence_and_scraps_are_finite(samples):
    features = log_mel(np.zeros(samples, "f4"), Features())
    assert features.shape == (samples // 800, 5, 64)
    assert np.isfinite(features).all()
