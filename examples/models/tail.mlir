// Sums four elements at a time, and forgets that the size may not be a multiple of four.
func.func @sum(%x: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : memref<?xf32>
  %sum = affine.for %i = 0 to %n step 4 iter_args(%acc = %zero) -> (f32) {
    %v = affine.vector_load %x[%i] : memref<?xf32>, vector<4xf32>
    %next = vector.reduction <add>, %v, %acc : vector<4xf32> into f32
    affine.yield %next : f32
  }
  return %sum : f32
}
