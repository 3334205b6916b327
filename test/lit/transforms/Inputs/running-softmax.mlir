// A running softmax of 16 queries, in steps of 64 keys, with a guard against empty rows.
!rows = tensor<16xf32>
!scores = tensor<16x64xf32>
!sum = tensor<16x16xf32>
func.func @scaled_sum(%p: !td.ptr<f32>, %q: !sum, %m: !rows, %row: i64,
                      %far: !td.ptr<f32>, %from: i32, %to: i32) -> (!rows, !sum) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c16 = arith.constant 16 : i64
  %c64 = arith.constant 64 : i64
  %step = arith.constant 64 : i32
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : !scores
  %none = arith.constant dense<0.0> : !rows
  %lowest = arith.constant dense<0xFF800000> : !rows
  %hidden = arith.constant dense<0xFF800000> : !scores
  %r:2 = scf.for %i = %from to %to step %step iter_args(%peak = %m, %acc = %q) -> (!rows, !sum) : i32 {
    %wide = arith.extsi %i : i32 to i64
    %offset = arith.muli %wide, %row : i64
    %at = td.add_ptr %p, %offset : !td.ptr<f32>, i64
    %k = tile.read %at if %true strides [%row, %c1] from [%c0, %c0] to [%c64, %c16] pad %pad : tensor<64x16xf32>
    %kt = td.transpose %k order [1, 0] : tensor<64x16xf32> -> !scores
    %x = td.dot %q, %kt, %zero : !sum, !scores -> !scores
    %best = td.reduce %x axis 1 : !scores -> !rows {
    ^bb0(%a: f32, %b: f32):
      %c = arith.maxnumf %a, %b : f32
      td.yield %c : f32
    }
    %higher = arith.maxnumf %peak, %best : !rows
    %empty = arith.cmpf oeq, %higher, %lowest : !rows
    %safe = arith.select %empty, %none, %higher : tensor<16xi1>, !rows
    %column = td.reshape %safe : !rows -> tensor<16x1xf32>
    %shift = td.broadcast %column : tensor<16x1xf32> -> !scores
    %gap = arith.subf %x, %shift : !scores
    %weights = math.exp %gap : !scores
    %drop = arith.subf %peak, %safe : !rows
    %fade = math.exp %drop : !rows
    %fades = td.reshape %fade : !rows -> tensor<16x1xf32>
    %spread = td.broadcast %fades : tensor<16x1xf32> -> !sum
    %faded = arith.mulf %acc, %spread : !sum
    %next = td.dot %weights, %k, %faded : !scores, tensor<64x16xf32> -> !sum
    // EFFECT
    scf.yield %higher, %next : !rows, !sum
  }
  return %m, %r#1 : !rows, !sum
}
