// The generic form, with the attributes that `mlir-opt --mlir-print-op-generic` gives.
"builtin.module"() ({
  "func.func"() <{function_type = (memref<2x3xi32>, i32) -> i32, sym_name = "total"}> ({
  ^bb0(%a: memref<2x3xi32>, %limit: i32):
    %sum = "affine.parallel"() <{lowerBoundsGroups = dense<1> : tensor<2xi32>, lowerBoundsMap = affine_map<() -> (0, 0)>,
        reductions = [1], steps = [1, 1],
        upperBoundsGroups = dense<1> : tensor<2xi32>, upperBoundsMap = affine_map<() -> (2, 3)>}> ({
    ^bb0(%i: index, %j: index):
      %x = "affine.load"(%a, %i, %j) <{map = affine_map<(d0, d1) -> (d0, 2 - d1)>}> : (memref<2x3xi32>, index, index) -> i32
      %is_small = "arith.cmpi"(%x, %limit) <{predicate = 2 : i64}> : (i32, i32) -> i1
      %term = "scf.if"(%is_small) ({
        "scf.yield"(%x) : (i32) -> ()
      }, {
        %one = "arith.constant"() <{value = 1 : i32}> : () -> i32
        "memref.store"(%one, %a, %i, %j) : (i32, memref<2x3xi32>, index, index) -> ()
        "scf.yield"(%one) : (i32) -> ()
      }) : (i1) -> i32
      "affine.yield"(%term) : (i32) -> ()
    }) : () -> i32
    "func.return"(%sum) : (i32) -> ()
  }) : () -> ()
}) : () -> ()
