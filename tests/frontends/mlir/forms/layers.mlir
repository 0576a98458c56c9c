// Layers of a network, as named ops.
func.func @layers(%x: tensor<1x2x6x6xf32>, %w: tensor<2x2x3x3xf32>, %ok: i1) -> tensor<1x2x2x2xf32> {
  cf.assert %ok, "the weights are loaded"
  %zero = arith.constant 0.0 : f32
  %wide = tensor.splat %zero : tensor<1x2x4x4xf32>
  %conv = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%x, %w : tensor<1x2x6x6xf32>, tensor<2x2x3x3xf32>) outs(%wide : tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %relu = linalg.max ins(%conv, %wide : tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>)
      outs(%wide : tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %small = tensor.splat %zero : tensor<1x2x2x2xf32>
  %pool = linalg.pooling_nchw_max {strides = dense<[2, 2]> : vector<2xi64>}
      ins(%relu, %window : tensor<1x2x4x4xf32>, tensor<2x2xf32>) outs(%small : tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  %soft = linalg.softmax dimension(1) ins(%pool : tensor<1x2x2x2xf32>) outs(%small : tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
  return %soft : tensor<1x2x2x2xf32>
}
