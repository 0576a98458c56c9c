"""A design in the syntax of MLIR 22, in the affine dialect where that is legal. Imports no other backend."""

from hlsfuse.backends.mlir.function import emit_mlir

__all__ = ["emit_mlir"]
