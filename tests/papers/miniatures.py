"""Small folders in the layouts of the papers' datasets, and untrained models of a few weights."""

import json
from pathlib import Path

import numpy as np
import soundfile

SENTENCE = " ".join(["THE QUICK BROWN FOX JUMPS"] * 5)


def write_sound(path: Path, hz: float, rate: int, seconds: float, seed: int) -> None:
    """Harmonics of `hz` that swell and fade over faint noise."""
    rng = np.random.default_rng(seed)
    time = np.arange(int(seconds * rate)) / rate
    tone = sum(np.sin(2 * np.pi * hz * rng.uniform(0.98, 1.02) * n * time) / n for n in (1, 2, 3))
    audio = 0.1 * tone * np.sin(np.pi * time / seconds) + rng.normal(0, 0.002, len(time))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate)


def fsd50k(root: Path) -> Path:
    labels = {"Bark,Dog,Animal": 300, "Shatter,Glass": 2500, "Gunshot_and_gunfire,Explosion": 900}
    (root / "FSD50K.ground_truth").mkdir(parents=True)
    for part, first in (("dev", 1000), ("eval", 2000)):
        lines = ["fname,labels,mids" + ",split" * (part == "dev")]
        for name, (label, hz) in enumerate([*labels.items()] * 4, first):
            seconds = 0.6 if name % 5 == 0 else 1.5
            write_sound(root / f"FSD50K.{part}_audio" / f"{name}.wav", hz, 44100, seconds, name)
            lines.append(f'{name},"{label}",/m/0' + ",train" * (part == "dev"))
        (root / "FSD50K.ground_truth" / f"{part}.csv").write_text("\n".join(lines))
    return root


def librispeech(root: Path, speakers: dict[str, range]) -> Path:
    """Even numbers are women."""
    table = [";ID |SEX| SUBSET |MINUTES| NAME"]
    for subset, numbers in speakers.items():
        for number in numbers:
            table.append(f"{number} | {'FM'[number % 2]} | {subset} | 25.0 | Reader")
            chapter, names = root / subset / str(number) / "1", [f"{number}-1-{n}" for n in (0, 1)]
            for take, name in enumerate(names):
                hz = (210, 110)[number % 2] + number % 20
                write_sound(chapter / f"{name}.flac", hz, 16000, 2, number * 2 + take)
            lines = [f"{name} {SENTENCE}" for name in names]
            (chapter / f"{number}-1.trans.txt").write_text("\n".join(lines))
    (root / "SPEAKERS.TXT").write_text("\n".join(table))
    return root


def esc50(root: Path, labels: list[str]) -> Path:
    lines = ["filename,fold,target,category,esc10,src_file,take"]
    for target, label in enumerate(labels):
        for fold in range(1, 6):
            source = 100 * target + fold
            name = f"{fold}-{source}-A-{target}.wav"
            write_sound(root / "audio" / name, 200 * 2**target, 16000, 1.5, source)
            lines.append(f"{name},{fold},{target},{label},False,{source},A")
    (root / "meta").mkdir()
    (root / "meta" / "esc50.csv").write_text("\n".join(lines))
    return root


def resnet(folder: Path) -> Path:
    from transformers import ResNetConfig, ResNetModel

    config = ResNetConfig(embedding_size=4, hidden_sizes=[16], depths=[1], layer_type="basic")
    ResNetModel(config).save_pretrained(folder)
    return folder


def wav2vec2(folder: Path) -> Path:
    import transformers as hf

    folder.mkdir()
    symbols = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABC"]
    (folder / "vocab.json").write_text(json.dumps({s: i for i, s in enumerate(symbols)}))
    config = hf.Wav2Vec2Config(
        vocab_size=len(symbols),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        conv_dim=[4] * 7,
    )
    tokeniser = hf.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))
    for part in (hf.Wav2Vec2ForCTC(config), tokeniser, hf.Wav2Vec2FeatureExtractor()):
        part.save_pretrained(folder)
    return folder
