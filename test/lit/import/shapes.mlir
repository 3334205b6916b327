// RUN: td-opt %s --td-import --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @rearrange
tt.func @rearrange(%n: i32) {
  // CHECK-NEXT: %[[RANGE:.*]] = td.range : tensor<4xi32>
  // CHECK-NEXT: %[[START:.*]] = arith.constant dense<8>
  // CHECK-NEXT: %[[X:.*]] = arith.addi %[[RANGE]], %[[START]]
  %x = tt.make_range {start = 8 : i32, end = 12 : i32} : tensor<4xi32>
  // CHECK-NEXT: td.reshape %[[X]] : tensor<4xi32> -> tensor<4x1xi32>
  %column = tt.expand_dims %x {axis = 1 : i32} : tensor<4xi32> -> tensor<4x1xi32>
  // CHECK-NEXT: td.broadcast
  %wide = tt.broadcast %column : tensor<4x1xi32> -> tensor<4x2xi32>
  // CHECK-NEXT: td.transpose %{{.*}} order [1, 0]
  %turned = tt.trans %wide {order = array<i32: 1, 0>} : tensor<4x2xi32> -> tensor<2x4xi32>
  // CHECK-NEXT: td.reshape
  %flat = tt.reshape %turned allow_reorder : tensor<2x4xi32> -> tensor<8xi32>
  // CHECK-NEXT: td.concat %[[X]], %[[X]] axis 0
  %both = tt.cat %x, %x : tensor<4xi32> -> tensor<8xi32>
  // CHECK-NEXT: td.take %{{.*}}[%[[X]]] axis 0
  %taken = tt.gather %both[%x] {axis = 0 : i32} : (tensor<8xi32>, tensor<4xi32>) -> tensor<4xi32>
  // CHECK-NEXT: td.histogram %[[X]] : tensor<4xi32> -> tensor<16xi32>
  %counts = tt.histogram %x : tensor<4xi32> -> tensor<16xi32>
  // CHECK-NEXT: td.splat %arg0 : tensor<1xi32>
  %one = tt.splat %n : i32 -> tensor<1xi32>
  // CHECK-NEXT: td.item
  %item = tt.unsplat %one : tensor<1xi32>
  tt.return
}

// CHECK-LABEL: @join_and_split
tt.func @join_and_split(%a: tensor<4xf32>, %b: tensor<4xf32>, %pair: tensor<2xf32>) {
  // CHECK-NEXT: %[[A:.*]] = td.reshape %arg0 : tensor<4xf32> -> tensor<4x1xf32>
  // CHECK-NEXT: %[[B:.*]] = td.reshape %arg1
  // CHECK-NEXT: td.concat %[[A]], %[[B]] axis 1
  %joined = tt.join %a, %b : tensor<4xf32> -> tensor<4x2xf32>
  // CHECK-NEXT: td.slice %{{.*}} at [0, 0] : tensor<4x2xf32> -> tensor<4x1xf32>
  // CHECK-NEXT: td.reshape
  // CHECK-NEXT: td.slice %{{.*}} at [0, 1]
  // CHECK-NEXT: td.reshape
  %left, %right = tt.split %joined : tensor<4x2xf32> -> tensor<4xf32>
  tt.return
}

// CHECK-LABEL: @regions
tt.func @regions(%x: tensor<4x4xf32>) {
  // CHECK-NEXT: td.dot %arg0, %arg0, %arg0
  %product = tt.dot %x, %x, %x, inputPrecision = tf32 : tensor<4x4xf32> * tensor<4x4xf32> -> tensor<4x4xf32>
  // CHECK-NEXT: td.reduce %arg0 axis 1 : tensor<4x4xf32> -> tensor<4xf32>
  %first = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x4xf32>) -> tensor<4xf32>
  // CHECK: td.scan %arg0 axis 0 reverse
  %last = "tt.scan"(%x) <{axis = 0 : i32, reverse = true}> ({
  ^bb0(%a: f32, %b: f32):
    tt.scan.return %b : f32
  }) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  // CHECK:      td.map %arg0
  // CHECK-NEXT: ^bb0(%[[A:.*]]: f32):
  // CHECK-NEXT: %[[FIRST:.*]] = arith.negf %[[A]]
  // CHECK-NEXT: arith.negf %[[A]]
  // CHECK-NEXT: td.yield %[[FIRST]] : f32
  %negated = "tt.map_elementwise"(%x) <{pack = 2 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %0 = arith.negf %a : f32
    %1 = arith.negf %b : f32
    tt.map_elementwise.return %0, %1 : f32, f32
  }) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func @wrong_range() {
  // expected-error @+1 {{this range does not have the length of its type}}
  %x = tt.make_range {start = 0 : i32, end = 5 : i32} : tensor<4xi32>
  tt.return
}
