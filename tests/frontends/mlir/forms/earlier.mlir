// The standard dialect and the handles of 2021.
#next = affine_map<(d0) -> (d0 + 1)>
module {
  func @chain(%a: memref<6xi16>, %out: memref<4xf32>) {
    %first = hcl.create_stage_handle "wide" : !hcl.StageHandle
    %second = hcl.create_stage_handle "mean" : !hcl.StageHandle
    %third = hcl.create_stage_handle "last" : !hcl.StageHandle
    %loop = hcl.create_loop_handle "i" : !hcl.LoopHandle
    %wide = alloc() : memref<6xi32>
    %mean = alloca() : memref<4xi32>
    %two = constant 2 : i32
    affine.for %i = 0 to 6 {
      %x = load %a[%i] : memref<6xi16>
      %y = sexti %x : i16 to i32
      store %y, %wide[%i] : memref<6xi32>
    } {loop_name = "i", stage_name = "wide"}
    affine.for %i = 0 to 4 {
      %j = affine.apply #next(%i)
      %x = load %wide[%i] : memref<6xi32>
      %y = load %wide[%j] : memref<6xi32>
      %is_less = cmpi "slt", %x, %y : i32
      %most = select %is_less, %y, %x : i32
      %half = divi_signed %most, %two : i32
      store %half, %mean[%i] : memref<4xi32>
    } {loop_name = "i", stage_name = "mean"}
    affine.for %i = 0 to 4 {
      %x = affine.load %mean[%i] : memref<4xi32>
      %y = sitofp %x : i32 to f32
      affine.store %y, %out[%i] : memref<4xf32>
    } {loop_name = "i", stage_name = "last"}
    hcl.compute_at (%first, %second, %loop)
    hcl.inter_kernel_to (%mean : memref<4xi32>, %third, 3)
    dealloc %wide : memref<6xi32>
    return
  }
}
