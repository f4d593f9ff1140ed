"""Runs the benchmarks in this folder, one after another: all of them, or those named."""

import argparse
import subprocess
import sys
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve()
    found = {path.stem: path for path in sorted(here.parent.glob("[!_]*.py")) if path != here}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(found))
    names = parser.parse_args().names or sorted(found, key=lambda name: name != "speed")
    if unknown := set(names) - set(found):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(found)}")
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, found[name]], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
