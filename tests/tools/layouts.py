"""Small datasets in the official layouts."""

from pathlib import Path

from tools.tones import hiss, write

FSD50K_DEV = {
    "10": ("Bark,Dog,Domestic_animals_and_pets,Animal", "train"),
    "11": ("Glass,Shatter", "val"),
    "12": ("Alarm,Telephone", "train"),
    "13": ("Alarm", "train"),
    "14": ("Growling,Dog,Animal", "train"),
    "15": ("Knock,Door,Speech,Human_voice", "train"),
    "16": ("Bark,Siren", "train"),
    "17": ("Chatter,Human_group_actions", "train"),
    "18": ("Applause,Cheering,Human_group_actions", "train"),
    "19": ("Siren,Crowd,Human_group_actions", "train"),
    "105": ("Meow,Cat", "train"),
}


def esc50(root: Path) -> Path:
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    for fold in range(1, 6):
        name = write(root / "audio" / f"{fold}-10{fold}-A-0.wav", hiss(0.1), 44100).name
        rows.append(f"{name},{fold},0,dog,True,10{fold},A")
    (root / "meta").mkdir()
    (root / "meta" / "esc50.csv").write_text("\n".join(rows))
    return root


def fsd50k(root: Path, seconds: float = 0.1) -> Path:
    (truth := root / "FSD50K.ground_truth").mkdir(parents=True)
    rows = [f'{name},"{labels}",/m/0,{split}' for name, (labels, split) in FSD50K_DEV.items()]
    (truth / "dev.csv").write_text("\n".join(["fname,labels,mids,split", *rows]))
    (truth / "eval.csv").write_text('fname,labels,mids\n20,"Gunshot_and_gunfire,Explosion",/m/0')
    for name in FSD50K_DEV:
        write(root / "FSD50K.dev_audio" / f"{name}.wav", hiss(seconds))
    write(root / "FSD50K.eval_audio" / "20.wav", hiss(seconds))
    return root


def librispeech(root: Path, subset: str = "dev-clean", speakers: range = range(1, 7)) -> Path:
    for speaker in speakers:
        chapter = root / subset / str(speaker) / "7"
        for index in range(2):
            write(chapter / f"{speaker}-7-000{index}.flac", hiss(0.1))
        (chapter / f"{speaker}-7.trans.txt").write_text(f"{speaker}-7-0000 GOOD MORNING\n")
    rows = [f"{speaker:<4} | {'FM'[speaker % 2]} | {subset} | 8.0 | |A|B" for speaker in range(99)]
    (root / "SPEAKERS.TXT").write_text("\n".join(["; a comment", ";ID |SEX| SUBSET", *rows]))
    return root
