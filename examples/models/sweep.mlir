// Adds to each element the new value of its neighbour above and to the right.
func.func @sweep(%a: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?x?xf32>
  %m = memref.dim %a, %c1 : memref<?x?xf32>
  affine.for %i = 1 to %n {
    affine.for %j = 0 to affine_map<()[m] -> (m - 1)>()[%m] {
      %above = affine.load %a[%i - 1, %j + 1] : memref<?x?xf32>
      %own = affine.load %a[%i, %j] : memref<?x?xf32>
      %sum = arith.addf %above, %own : f32
      affine.store %sum, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
