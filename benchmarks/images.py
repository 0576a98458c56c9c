"""The image examples with `fuse: auto`, through the open flow: cycles a pixel, and storage.

python -m benchmarks.images
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from hlsfuse.hardware.parts import Target
from hlsfuse.hardware.predict import predict
from hlsfuse.workflows.config import load_study

KERNELS = Path(__file__).parent.parent / "configs" / "kernels"
SIZES = ((256, 256), (1080, 1920))

# Bits that must be held for each column: k - 1 rows for a window of k, and d rows for a value that waits d.
BOUND = {
    "sobel": 2 * 8,  # grey
    "unsharp": 4 * 16 + 2 * 8,  # the horizontal blur, and the pixel that waits for the vertical one
    "harris": 2 * 8 + 3 * 2 * 16,  # the image, and three products
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        configs = {}
        for kernel in BOUND:
            for height, width in SIZES:
                config = configs[kernel, height, width] = Path(folder, f"{kernel}_{height}.yaml")
                settings = {
                    "kernel": str(KERNELS / f"{kernel}.c"),
                    "defines": {"HEIGHT": height, "WIDTH": width},
                }
                config.write_text(json.dumps(settings | {"variants": {"fused": {"fuse": "auto"}}}))
        command = [sys.executable, "-m", "hlsfuse", "run", *configs.values(), "--results", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print("kernel          size     cycles  a pixel     bits  of bound  BRAM  model")
        for (kernel, height, width), config in configs.items():
            (row,) = json.loads(Path(folder, config.stem, "compare.json").read_text())["rows"]
            model = predict(load_study(config).variants["fused"].design().program, Target())
            cycles, bits = row["latency_max"], row["local_bits"]
            print(
                f"{kernel:10}{f'{height}x{width}':>10}{cycles:11,}{cycles / (height * width):9.3f}{bits:9,}"
                f"{bits / (BOUND[kernel] * width):10.3f}{row['bram_18k']:6}{model.bram_18k:7}"
            )


if __name__ == "__main__":
    main()
