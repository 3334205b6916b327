// RUN: td-opt %s --td-ascend-split-rows --verify-diagnostics
!row = tensor<65536xf32>
func.func @a_reversed_scan_is_not_cut(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  // expected-error @below {{bytes of UB but ascend910b has 196608, and its tiles cannot be split further}}
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : !row
  %y = td.scan %x axis 0 reverse : !row -> !row {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  tile.write %p, %y if %on strides [%s] from [%s] to [%s] : !row
  return
}
