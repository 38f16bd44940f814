"""Prints how long the commands take on a mission, with an empty cache and then with a full one. About two minutes."""

import shutil
import tempfile
from contextlib import chdir

from commands import GENERATED, time_command

COMMANDS = (
    "evaluate auv_sea/pid --runs 10000",
    "evaluate auv_sea/apg --runs 10000",
    "verify auv_sea/apg",
    "cost auv_sea/apg --target cortex-m4f",
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copytree(GENERATED / "auv_sea", "auv_sea")
        print("| `auvdock` | Cold | Warm |\n|---|--:|--:|")
        for number, command in enumerate(COMMANDS):
            (cold, _), (warm, _) = (time_command(command, f"{scratch}/cache{number}") for _ in range(2))
            print(f"| `{command}` | {cold:.1f} | {warm:.1f} |", flush=True)
