// Averages each inner element of a row with its neighbours.
func.func @smooth(%in: memref<?xf32>, %out: memref<?xf32>, %n: index) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
    %left = affine.load %in[%i - 1] : memref<?xf32>
    %right = affine.load %in[%i + 1] : memref<?xf32>
    %sum = arith.addf %left, %right : f32
    %mean = arith.mulf %sum, %half : f32
    affine.store %mean, %out[%i] : memref<?xf32>
  }
  return
}
