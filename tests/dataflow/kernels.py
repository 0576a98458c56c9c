"""Kernels of several stages, each a template in the image's height and width."""

from hlsfuse.compiler import compile_kernel
from tests.notation import kernel


def image(*stages, height=8, width=10, ports="a, out = ports([H, W], [H, W])", local="b, c, d"):
    """A stage is a statement for each pixel, or a nest of its own."""
    nests = (s if s.startswith("for") else f"for y in range(H):\n for x in range(W):\n  {s}" for s in stages)
    declared = [ports, *(f"{name} = local([H, W])" for name in local.split(", "))]
    return kernel("\n".join([*declared, *nests]).replace("H", str(height)).replace("W", str(width)))


def streamed(source, *steps, mode="none"):
    return compile_kernel(source, mode, steps, dataflow=not steps)


BLUR = "c[y, x] = b[max(y - 1, 0), x] + b[y, min(x + 1, W - 1)] * 3 + b[min(y + 1, H - 1), x]"
SKIP = ("b[y, x] = a[y, x] * 3", BLUR, "out[y, x] = c[y, x] - b[y, x]")
CHAIN = ("b[y, x] = a[y, x] * 3", "c[y, x] = b[y, x] + 1", "out[y, x] = c[y, x] * 5")


BLUR_THROUGH_ARGUMENT = """
    a, t, out = ports([12, 12], [12, 10], [10, 10])
    for y in range(12):
        for x in range(10):
            t[y, x] = a[y, x] + a[y, x + 1] + a[y, x + 2]
    for y in range(10):
        for x in range(10):
            out[y, x] = t[y, x] + t[y + 1, x] + t[y + 2, x]
"""
