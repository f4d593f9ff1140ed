"""Compiles the .proto files. Run `python protos/generate.py` after changing one."""

from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent


def generate(out: Path) -> None:
    outputs = [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
    sources = sorted(map(str, ROOT.glob("earmuff_protos/**/*.proto")))
    if protoc.main(["protoc", f"-I{ROOT}", *outputs, *sources]):
        raise SystemExit("protoc failed")


if __name__ == "__main__":
    generate(ROOT)
