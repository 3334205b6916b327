// The smallest loop with a round trip: product, vector work, product, and a rescaled sum.
!square = tensor<32x32xf32>
!narrow = tensor<32x32xf16>
func.func @loop(%a: !td.ptr<f16>, %b: !td.ptr<f16>, %out: !td.ptr<f32>, %n: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c32 = arith.constant 32 : i64
  %first = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %pad = arith.constant 0.0 : f16
  %zero = arith.constant dense<0.0> : !square
  %q = tile.read %a if %true strides [%c32, %c1] from [%c0, %c0] to [%c32, %c32] pad %pad : !narrow
  %sum = scf.for %i = %first to %n step %step iter_args(%acc = %zero) -> !square : i32 {
    %at = td.add_ptr %b, %i : !td.ptr<f16>, i32
    %k = tile.read %at if %true strides [%c32, %c1] from [%c0, %c0] to [%c32, %c32] pad %pad : !narrow
    %s = td.dot %q, %k, %zero : !narrow, !narrow -> !square
    %fade = td.reduce %s axis 1 : !square -> tensor<32xf32> {
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      td.yield %z : f32
    }
    %column = td.reshape %fade : tensor<32xf32> -> tensor<32x1xf32>
    %spread = td.broadcast %column : tensor<32x1xf32> -> !square
    %faded = arith.mulf %acc, %spread : !square
    %p = arith.truncf %s : !square to !narrow
    %next = td.dot %p, %k, %faded : !narrow, !narrow -> !square
    scf.yield %next : !square
  }
  tile.write %out, %sum if %true strides [%c32, %c1] from [%c0, %c0] to [%c32, %c32] : !square
  return
}
