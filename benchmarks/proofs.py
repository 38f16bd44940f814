"""Prints the figures of docs/proof.md: `prove` on each checked-in bundle, or on those given, with an empty cache."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def row(bundle: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "auvdock", "prove", str(bundle), "--json"]
        started = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"AUVDOCK_CACHE": cache})
        seconds = time.monotonic() - started
    proof = json.loads(result.stdout)
    tuned = f"{proof['tuned']['different']} of {proof['tuned']['steps']:,}" if proof["tuned"] else ""
    return [f"`{bundle.parent.name}/{bundle.name}`", str(len(proof["alarms"])), tuned, f"{seconds:.1f}"]


if __name__ == "__main__":
    checked_in = [path.parent for path in sorted(Path(__file__).parents[1].glob("generated/*/*/bundle.json"))]
    print("| Bundle | Alarms | Tuned steps that differ | Seconds |\n|---|--:|--:|--:|")
    for bundle in map(Path, sys.argv[1:]) if sys.argv[1:] else checked_in:
        print("|", " | ".join(row(bundle)), "|", flush=True)
