// RUN: td-opt %s --td-ascend-bufferize | FileCheck %s
!t = tensor<8x64xf32>

// CHECK-LABEL: @broadcasts_become_operands
// CHECK-NOT: scf.if
// CHECK: "TLOAD"
// CHECK: "TROWSUM" {{.*}} : memref<8x1xf32, "column">, memref<8x64xf32, "rows">, memref<8x64xf32, "scratch">
// CHECK: "TROWEXPANDDIV"
// CHECK: "TMULS"
// CHECK: "TSTORE"
// CHECK-NOT: tensor<
func.func @broadcasts_become_operands(%p: !td.ptr<f32>, %scale: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = tile.read %p if %true strides [%c64, %c1] from [%c0, %c0] to [%c64, %c64] pad %scale : !t
  %sums = td.reduce %x axis 1 : !t -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  %column = td.reshape %sums : tensor<8xf32> -> tensor<8x1xf32>
  %spread = td.broadcast %column : tensor<8x1xf32> -> !t
  %shares = arith.divf %x, %spread : !t
  %scales = td.splat %scale : !t
  %y = arith.mulf %scales, %shares : !t
  tile.write %p, %y if %true strides [%c64, %c1] from [%c0, %c0] to [%c64, %c64] : !t
  return
}

// The addresses get no buffer, and masked lanes touch no memory.
// CHECK-LABEL: @masked_pointers_take_the_scalar_path
// CHECK-NOT: xi64
// CHECK: scf.for %[[I:.*]] = %c0_i32
// CHECK: %[[SQUARE:.*]] = arith.muli %[[I]], %[[I]]
// CHECK: td.add_ptr %arg0, %[[SQUARE]]
// CHECK: scf.if %arg1
// CHECK: tile.set
// CHECK: "TSTORE"
func.func @masked_pointers_take_the_scalar_path(%p: !td.ptr<i32>, %on: i1) {
  %range = td.range : tensor<8xi32>
  %bases = td.splat %p : tensor<8x!td.ptr<i32>>
  %squares = arith.muli %range, %range : tensor<8xi32>
  %addresses = td.add_ptr %bases, %squares : tensor<8x!td.ptr<i32>>, tensor<8xi32>
  %mask = td.splat %on : tensor<8xi1>
  td.scatter %addresses, %range, %mask : tensor<8x!td.ptr<i32>>
  return
}

// The product is 256 wide and 200 deep, and its second operand lies transposed.
// CHECK-LABEL: @dot_is_cut_to_fit_l0
// CHECK: scf.for {{.*}} to %c2_i32
// CHECK: "TLOAD"
// CHECK: "TFILLPAD" {{.*}} : memref<128x16xf16, "nz">
// CHECK: "TEXTRACT" {{.*}} : memref<128x16xf16, "left">, memref<128x16xf16, "nz">
// CHECK: "TEXTRACT" {{.*}} : memref<16x128xf16, "right">, memref<16x128xf16, "zn">
// CHECK: "TMATMUL" {{.*}} : memref<128x128xf32, "acc">
// CHECK: "TMATMUL_ACC"
// CHECK: "TSTORE"
func.func @dot_is_cut_to_fit_l0(%p: !td.ptr<f16>, %out: !td.ptr<f32>) attributes {ascend.cube} {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c256 = arith.constant 256 : i64
  %pad = arith.constant 0.0 : f16
  %a = tile.read %p if %true strides [%c256, %c1] from [%c0, %c0] to [%c256, %c256] pad %pad : tensor<128x200xf16>
  %b = tile.read %p if %true strides [%c1, %c256] from [%c0, %c0] to [%c256, %c256] pad %pad : tensor<200x256xf16>
  %zero = arith.constant dense<0.0> : tensor<128x256xf32>
  %c = td.dot %a, %b, %zero : tensor<128x200xf16>, tensor<200x256xf16> -> tensor<128x256xf32>
  tile.write %out, %c if %true strides [%c256, %c1] from [%c0, %c0] to [%c256, %c256] : tensor<128x256xf32>
  return
}

// CHECK-LABEL: @wide_product_shares_panels
// CHECK: scf.for
// CHECK: "TLOAD" {{.*}} : memref<128x128xf16, "nz">
// CHECK: "TLOAD" {{.*}} : memref<128x256xf16, "nz">
// CHECK: scf.for
// CHECK-NOT: "TLOAD"
// CHECK: "TSTORE" {{.*}} memref<128x128xf32, "acc">
func.func @wide_product_shares_panels(%p: !td.ptr<f16>, %out: !td.ptr<f32>) attributes {ascend.cube} {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %pad = arith.constant 0.0 : f16
  %a = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad : tensor<128x128xf16>
  %b = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad : tensor<128x512xf16>
  %zero = arith.constant dense<0.0> : tensor<128x512xf32>
  %c = td.dot %a, %b, %zero : tensor<128x128xf16>, tensor<128x512xf16> -> tensor<128x512xf32>
  tile.write %out, %c if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] : tensor<128x512xf32>
  return
}

// CHECK-LABEL: @deep_product_is_stored_in_parts
// CHECK: "TLOAD" {{.*}} : memref<128x256xf16, "nz">
// CHECK: "TLOAD" {{.*}} : memref<256x128xf16, "nz">
// CHECK: "TSTORE" {{.*}} memref<128x80xf32, "acc">
// CHECK-NOT: "TLOAD"
// CHECK: "TSTORE" {{.*}} memref<128x48xf32, "acc">
func.func @deep_product_is_stored_in_parts(%p: !td.ptr<f16>, %out: !td.ptr<f32>) attributes {ascend.cube} {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %pad = arith.constant 0.0 : f16
  %a = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad : tensor<128x512xf16>
  %b = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad : tensor<512x128xf16>
  %zero = arith.constant dense<0.0> : tensor<128x128xf32>
  %c = td.dot %a, %b, %zero : tensor<128x512xf16>, tensor<512x128xf16> -> tensor<128x128xf32>
  tile.write %out, %c if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] : tensor<128x128xf32>
  return
}

// CHECK-LABEL: @resident_leaves_no_room_for_panels
// CHECK: "TLOAD" {{.*}} : memref<128x512xf16, "nz">
// CHECK: "TLOAD" {{.*}} : memref<128x128xf16, "nz">
// CHECK: "TSTORE" {{.*}} memref<128x128xf32, "acc">
func.func @resident_leaves_no_room_for_panels(%p: !td.ptr<f16>, %out: !td.ptr<f32>) attributes {ascend.cube} {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %pad = arith.constant 0.0 : f16
  %a = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad {ascend.resident} : tensor<128x512xf16>
  %b = tile.read %p if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] pad %pad : tensor<512x128xf16>
  %zero = arith.constant dense<0.0> : tensor<128x128xf32>
  %c = td.dot %a, %b, %zero : tensor<128x512xf16>, tensor<512x128xf16> -> tensor<128x128xf32>
  tile.write %out, %c if %true strides [%c512, %c1] from [%c0, %c0] to [%c512, %c512] : tensor<128x128xf32>
  return
}

// CHECK-LABEL: @scalar_code_stays
// CHECK: td.assert %arg0, "never"
// CHECK-NOT: tile.
func.func @scalar_code_stays(%fine: i1) {
  td.assert %fine, "never" : i1
  return
}
