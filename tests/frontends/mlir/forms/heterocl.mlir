// Fixed point, and the steps that place, tile and stream.
!q = !hcl.Fixed<12, 4>
func.func @blur(%image: memref<10x10xi8>, %gain: f32, %out: memref<8x8xf32>) attributes {itypes = "u__"} {
  %first = hcl.create_op_handle "rows"
  %column = hcl.create_loop_handle %first, "x"
  %second = hcl.create_op_handle "out"
  %y = hcl.create_loop_handle %second, "y"
  %x = hcl.create_loop_handle %second, "x"
  %g = hcl.float_to_fixed (%gain) : f32 -> !q
  %rows = memref.alloc() {name = "rows"} : memref<10x8x!q>
  affine.for %i = 0 to 10 {
    affine.for %j = 0 to 8 {
      %a = affine.load %image[%i, %j] {from = "image", unsigned} : memref<10x10xi8>
      %b = affine.load %image[%i, %j + 2] {from = "image", unsigned} : memref<10x10xi8>
      %c = arith.maxui %a, %b {unsigned} : i8
      %d = hcl.int_to_fixed (%c) : i8 -> !q
      %e = "hcl.mul_fixed"(%d, %g) : (!q, !q) -> !q
      affine.store %e, %rows[%i, %j] {to = "rows"} : memref<10x8x!q>
    } {loop_name = "x"}
  } {loop_name = "y", op_name = "rows"}
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %a = affine.load %rows[%i, %j] : memref<10x8x!q>
      %b = affine.load %rows[%i + 2, %j] : memref<10x8x!q>
      %less = "hcl.cmp_fixed"(%a, %b) {predicate = 2 : i64} : (!q, !q) -> i1
      %c = arith.select %less, %a, %g : !q
      %d = hcl.fixed_to_float (%c) : !q -> f32
      affine.store %d, %out[%i, %j] : memref<8x8xf32>
    } {loop_name = "x"}
  } {loop_name = "y", op_name = "out"}
  %taps = hcl.reuse_at (%image : memref<10x10xi8>, %column) -> memref<3xi8>
  %yo, %yi, %xo, %xi = hcl.tile (%y, %x, 4, 4)
  %part:2 = hcl.split (%yi, 2)
  hcl.reorder (%xo, %yo)
  %tiles = hcl.fuse (%xo, %yo)
  hcl.parallel (%tiles)
  %tile = hcl.buffer_at (%rows : memref<10x8x!q>, %tiles) -> memref<6x4x!q>
  hcl.partition (%tile : memref<6x4x!q>, "CyclicPartition", 2, 2)
  hcl.unroll (%xi)
  hcl.pipeline (%part#1, 2)
  %new = hcl.reshape %out : memref<8x8xf32> to memref<2x4x8xf32>
  hcl.outline (%first)
  return
}
