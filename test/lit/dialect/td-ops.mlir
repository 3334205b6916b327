// Every td op survives printing and parsing, in the custom and in the generic form.
// RUN: td-opt %s | td-opt | FileCheck %s
// RUN: td-opt %s --mlir-print-op-generic | td-opt | FileCheck %s

// CHECK: module attributes {td.version = 1 : i32}
module attributes {td.version = 1 : i32} {

// CHECK-LABEL: @grid(%arg0: !td.ptr<!td.ptr<f32>> {td.divisibility = 16 : i32, td.name = "table"})
func.func @grid(%table: !td.ptr<!td.ptr<f32>> {td.name = "table", td.divisibility = 16 : i32}) {
  // CHECK: td.program_id 0
  %x = td.program_id 0
  // CHECK: td.num_programs 2
  %depth = td.num_programs 2
  return
}

// CHECK-LABEL: @shapes
func.func @shapes(%x: f32, %one: tensor<1x1xf32>, %picks: tensor<3x2xi32>) {
  // CHECK: td.range : tensor<5xi32>
  %range = td.range : tensor<5xi32>
  // CHECK: td.splat %arg0 : tensor<3x1xf32>
  %column = td.splat %x : tensor<3x1xf32>
  // CHECK: td.item %arg1 : tensor<1x1xf32>
  %item = td.item %one : tensor<1x1xf32>
  // CHECK: td.broadcast %{{.*}} : tensor<3x1xf32> -> tensor<3x4xf32>
  %wide = td.broadcast %column : tensor<3x1xf32> -> tensor<3x4xf32>
  // CHECK: td.reshape %{{.*}} : tensor<3x4xf32> -> tensor<1x2x6xf32>
  %cube = td.reshape %wide : tensor<3x4xf32> -> tensor<1x2x6xf32>
  // CHECK: td.transpose %{{.*}} order [2, 0, 1] : tensor<1x2x6xf32> -> tensor<6x1x2xf32>
  %turned = td.transpose %cube order [2, 0, 1] : tensor<1x2x6xf32> -> tensor<6x1x2xf32>
  // CHECK: td.concat %{{.*}}, %{{.*}} axis 1 : tensor<3x4xf32>, tensor<3x1xf32> -> tensor<3x5xf32>
  %joined = td.concat %wide, %column axis 1 : tensor<3x4xf32>, tensor<3x1xf32> -> tensor<3x5xf32>
  // CHECK: td.slice %{{.*}} at [1, 2] : tensor<3x5xf32> -> tensor<2x3xf32>
  %corner = td.slice %joined at [1, 2] : tensor<3x5xf32> -> tensor<2x3xf32>
  // CHECK: td.take %{{.*}}[%arg2] axis 1 : tensor<3x4xf32>, tensor<3x2xi32> -> tensor<3x2xf32>
  %taken = td.take %wide[%picks] axis 1 : tensor<3x4xf32>, tensor<3x2xi32> -> tensor<3x2xf32>
  return
}

// CHECK-LABEL: @pointers
func.func @pointers(%p: !td.ptr<i32>, %ps: tensor<4x!td.ptr<i32>>, %mask: tensor<4xi1>,
                    %v: tensor<4xi32>) {
  // CHECK: td.add_ptr %arg1, %arg3 : tensor<4x!td.ptr<i32>>, tensor<4xi32>
  %moved = td.add_ptr %ps, %v : tensor<4x!td.ptr<i32>>, tensor<4xi32>
  // CHECK: td.ptr_cast %arg0 : !td.ptr<i32> -> i64
  %address = td.ptr_cast %p : !td.ptr<i32> -> i64
  // CHECK: td.gather %arg0 {volatile} : !td.ptr<i32>
  %flag = td.gather %p {volatile} : !td.ptr<i32>
  // CHECK: td.gather %arg1, %arg2, %arg3 : tensor<4x!td.ptr<i32>>
  %filled = td.gather %ps, %mask, %v : tensor<4x!td.ptr<i32>>
  // CHECK: td.scatter %arg0, %{{[0-9]+}} : !td.ptr<i32>
  td.scatter %p, %flag : !td.ptr<i32>
  // CHECK: td.scatter %arg1, %arg3, %arg2 : tensor<4x!td.ptr<i32>>
  td.scatter %ps, %v, %mask : tensor<4x!td.ptr<i32>>
  // CHECK: td.atomic umax acq_rel %arg1, %arg3, %arg2 : tensor<4x!td.ptr<i32>>
  %old = td.atomic umax acq_rel %ps, %v, %mask : tensor<4x!td.ptr<i32>>
  // CHECK: td.atomic_cas relaxed %arg0, %{{.*}}, %{{.*}} : !td.ptr<i32>
  %seen = td.atomic_cas relaxed %p, %flag, %flag : !td.ptr<i32>
  return
}

// CHECK-LABEL: @descriptors
func.func @descriptors(%p: !td.ptr<f16>, %n: i32, %s: i64, %pad: f16, %rows: tensor<3xi32>) {
  // CHECK: td.make_desc %arg0, [%arg1], [%arg2] : !td.desc<16xf16>
  %flat = td.make_desc %p, [%n], [%s] : !td.desc<16xf16>
  // CHECK: td.make_desc %arg0, [%arg1, %arg1], [%arg2, %arg2] pad %arg3 : !td.desc<1x8xf16>
  %d = td.make_desc %p, [%n, %n], [%s, %s] pad %pad : !td.desc<1x8xf16>
  // CHECK: td.load %{{.*}}[%arg1, %arg1] {unchecked_lower = array<i32: 0, 1>} : !td.desc<1x8xf16>
  %block = td.load %d[%n, %n] {unchecked_lower = array<i32: 0, 1>} : !td.desc<1x8xf16>
  // CHECK: td.store %{{.*}}[%arg1, %arg1], %{{.*}} {combine = "add"} : !td.desc<1x8xf16>
  td.store %d[%n, %n], %block {combine = "add"} : !td.desc<1x8xf16>
  // CHECK: td.load_rows %{{.*}}[%arg4, %arg1] : !td.desc<1x8xf16>, tensor<3xi32> -> tensor<3x8xf16>
  %picked = td.load_rows %d[%rows, %n] : !td.desc<1x8xf16>, tensor<3xi32> -> tensor<3x8xf16>
  // CHECK: td.store_rows %{{.*}}[%arg4, %arg1], %{{.*}} : !td.desc<1x8xf16>, tensor<3xi32>, tensor<3x8xf16>
  td.store_rows %d[%rows, %n], %picked : !td.desc<1x8xf16>, tensor<3xi32>, tensor<3x8xf16>
  return
}

// CHECK-LABEL: @computation
func.func @computation(%a: tensor<2x3xbf16>, %b: tensor<3x5xbf16>, %c: tensor<2x5xf32>,
                       %v: tensor<4xi32>, %mask: tensor<4xi1>) {
  // CHECK: td.dot %arg0, %arg1, %arg2 : tensor<2x3xbf16>, tensor<3x5xbf16> -> tensor<2x5xf32>
  %product = td.dot %a, %b, %c : tensor<2x3xbf16>, tensor<3x5xbf16> -> tensor<2x5xf32>
  // CHECK: td.reduce %arg2 axis 1 : tensor<2x5xf32> -> tensor<2xf32> {
  // CHECK: td.yield %{{.*}} : f32
  %sums = td.reduce %c axis 1 : tensor<2x5xf32> -> tensor<2xf32> {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    td.yield %sum : f32
  }
  // CHECK: td.reduce %arg3, %arg4 axis 0 : tensor<4xi32>, tensor<4xi1> -> i32, i1 {
  %pair:2 = td.reduce %v, %mask axis 0 : tensor<4xi32>, tensor<4xi1> -> i32, i1 {
  ^bb0(%x: i32, %p: i1, %y: i32, %q: i1):
    %most = arith.maxsi %x, %y : i32
    %any = arith.ori %p, %q : i1
    td.yield %most, %any : i32, i1
  }
  // CHECK: td.scan %arg3 axis 0 reverse : tensor<4xi32> -> tensor<4xi32> {
  %totals = td.scan %v axis 0 reverse : tensor<4xi32> -> tensor<4xi32> {
  ^bb0(%x: i32, %y: i32):
    %sum = arith.addi %x, %y : i32
    td.yield %sum : i32
  }
  // CHECK: td.map %arg3 : tensor<4xi32> -> tensor<4xf32> {
  %floats = td.map %v : tensor<4xi32> -> tensor<4xf32> {
  ^bb0(%x: i32):
    %float = arith.sitofp %x : i32 to f32
    td.yield %float : f32
  }
  // CHECK: td.histogram %arg3, %arg4 : tensor<4xi32> -> tensor<8xi32>
  %counts = td.histogram %v, %mask : tensor<4xi32> -> tensor<8xi32>
  // CHECK: td.libm "hypot"(%arg2, %arg2) : tensor<2x5xf32>, tensor<2x5xf32> -> tensor<2x5xf32>
  %length = td.libm "hypot"(%c, %c) : tensor<2x5xf32>, tensor<2x5xf32> -> tensor<2x5xf32>
  return
}

// CHECK-LABEL: @debugging
func.func @debugging(%n: i32, %ok: tensor<4xi1>) {
  // CHECK: td.print "here" signed []
  td.print "here" signed []
  // CHECK: td.print "n" hex signed [1, 0], %arg0, %arg1 : i32, tensor<4xi1>
  td.print "n" hex signed [1, 0], %n, %ok : i32, tensor<4xi1>
  // CHECK: td.assert %arg1, "out of range" : tensor<4xi1>
  td.assert %ok, "out of range" : tensor<4xi1>
  // CHECK: td.barrier
  td.barrier
  return
}

}
