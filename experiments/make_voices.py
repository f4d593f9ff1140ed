"""Synthesises the attack demo's speech. Needs `pip install piper-tts huggingface_hub`."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

import earmuff.pipeline.runtime  # noqa: F401  (turns off ONNX Runtime's telemetry before Piper loads it)

OUT = Path(__file__).parent / "earmuff_experiments" / "attack_demo" / "voices"
RATE = 16000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "kristin": "en/en_US/kristin/medium/en_US-kristin-medium",
    "norman": "en/en_US/norman/medium/en_US-norman-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
TEXTS = (
    "Did you remember to lock the back door? I thought I heard the gate swing last night, and this"
    " morning the bins were all over the path. It was probably just the wind, or that fox again.",
    "The doctor rang while you were out. She wants to see me on Thursday at half past nine, so"
    " somebody else will have to take the children to school. I'm sure it's nothing serious.",
    "We're away from the twelfth until the end of the month. The spare key is under the blue"
    " flower pot, and the plants only need watering twice a week. Please help"
    " yourself to tomatoes.",
    "How much is left in the savings account? If the boiler really has to be replaced, we can't"
    " afford the kitchen as well. Let's go through the figures properly after supper.",
    "Put your shoes on, we should have left ten minutes ago! Your jacket is hanging on the chair"
    " where you dropped it. No, you can't bring the whole box, choose just one.",
    "I haven't told anyone at work yet, but they offered me the job. It would mean moving north"
    " in the spring, and I honestly don't know what to say. What would you do?",
    "Chop two onions and let them soften in butter, then add the rice and a splash of stock. Keep"
    " stirring, or it sticks. Is there any cheese in the fridge, or shall I run to the shop?",
    "My brother called again about the house. He thinks we should sell before the winter, and I"
    " said that I needed more time. We ended up arguing, just as we always do.",
)
TEXTS_A_VOICE = 5


def main() -> None:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    for number, (name, path) in enumerate(VOICES.items()):
        hf_hub_download("rhasspy/piper-voices", f"{path}.onnx.json")
        voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{path}.onnx"))
        for take in range(TEXTS_A_VOICE):
            sentences = voice.synthesize(TEXTS[(number * TEXTS_A_VOICE + take) % len(TEXTS)])
            audio = np.concatenate([np.pad(s.audio_float_array, (0, 3000)) for s in sentences])
            audio = soxr.resample(audio * 0.7, voice.config.sample_rate, RATE)
            soundfile.write(OUT / f"{name}-{take}.opus", audio, RATE, "OPUS", format="OGG")


if __name__ == "__main__":
    main()
