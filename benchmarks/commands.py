"""The time of the first commands that a user gives, each in an empty folder.

python -m benchmarks.commands
"""

import shutil
import tempfile
from pathlib import Path

from benchmarks.measuring import cost

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
COMMANDS = ("opt configs/kernels/chain.mlir", "run configs/chain.yaml configs/matmul.yaml")


def main() -> None:
    print("| Command | Seconds | CPU seconds | MB |\n|---|--:|--:|--:|")
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(CONFIGS, Path(folder, "configs"))
            took = cost(Path(folder), "hlsfuse", *command.split())
        print(f"| `hlsfuse {command}` | {took.seconds:.1f} | {took.cpu_seconds:.1f} | {took.megabytes:.0f} |")


if __name__ == "__main__":
    main()
