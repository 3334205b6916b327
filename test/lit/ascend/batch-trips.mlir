// RUN: td-opt %s --td-ascend-batch-trips --set batch=2 | FileCheck %s
// RUN: td-opt %s --td-ascend-batch-trips | FileCheck %s --check-prefix=ALONE

// Without the rescaling the second dot is a plain sum, but its weights still depend on the peak.
// DEFINE: %{batch} = td-opt --td-ascend-batch-trips --set batch=2
// RUN: sed 's/%%k, %%faded/%%k, %%acc/; /%%faded =/d' %s | %{batch} | FileCheck %s --check-prefix=STEPS
// RUN: sed 's/%%weights, %%k, %%faded/%%x, %%k, %%acc/; /%%faded =/d' %s | %{batch} | FileCheck %s --check-prefix=SUM

// Each of these edits breaks the walk along the axis.
// DEFINE: %{is_left_alone} = %{batch} | FileCheck %s --check-prefix=ALONE
// RUN: sed 's/%%step = arith.constant 64/%%step = arith.constant 32/' %s | %{is_left_alone}
// RUN: sed 's/to \[%%c64, %%c16\]/to [%%row, %%c16]/' %s | %{is_left_alone}
// RUN: sed 's/td.dot %%q, %%kt/td.dot %%acc, %%kt/' %s | %{is_left_alone}

// ALONE: scf.for
// ALONE-NOT: scf.for

// STEPS-COUNT-2: td.dot {{.*}} : tensor<16x64xf32>, tensor<64x16xf32>
// STEPS: scf.for

// SUM: %[[X:.*]] = td.dot {{.*}} -> tensor<16x128xf32>
// SUM: %[[SUM:.*]] = td.dot %[[X]], {{.*}} : tensor<16x128xf32>, tensor<128x16xf32>
// SUM-NOT: td.dot
// SUM: scf.yield %{{.*}}, %[[SUM]]
// SUM: scf.for

// CHECK: %[[STEP:.*]] = arith.constant 128 : i32
// CHECK: %[[STATE:.*]]:2 = scf.for {{.*}} to %[[END:.*]] step %[[STEP]] iter_args(%[[PEAK0:[^ ]*]] =
// CHECK: tile.read {{.*}} : tensor<128x16xf32>
// CHECK: %[[X:.*]] = td.dot {{.*}} -> tensor<16x128xf32>
// CHECK: %[[X1:.*]] = td.slice %[[X]] at [0, 0]
// CHECK: %[[BEST1:.*]] = td.reduce %[[X1]]
// CHECK: %[[PEAK1:.*]] = arith.maxnumf %[[PEAK0]], %[[BEST1]]
// CHECK: math.exp {{.*}} : tensor<16x64xf32>
// CHECK: %[[SUM1:.*]] = td.dot {{.*}} : tensor<16x64xf32>, tensor<64x16xf32>
// CHECK: %[[X2:.*]] = td.slice %[[X]] at [0, 64]
// CHECK: %[[BEST2:.*]] = td.reduce %[[X2]]
// CHECK: %[[PEAK2:.*]] = arith.maxnumf %[[PEAK1]], %[[BEST2]]
// CHECK: math.exp {{.*}} : tensor<16x64xf32>
// CHECK: arith.mulf %[[SUM1]]
// CHECK: %[[SUM2:.*]] = td.dot {{.*}} : tensor<16x64xf32>, tensor<64x16xf32>
// CHECK: scf.yield %[[PEAK2]], %[[SUM2]]
// CHECK: scf.for %{{.*}} = %[[END]] to {{.*}} = %[[STATE]]#0, {{.*}} = %[[STATE]]#1)
// CHECK: tile.read {{.*}} : tensor<64x16xf32>
!rows = tensor<16xf32>
!scores = tensor<16x64xf32>
!sum = tensor<16x16xf32>
func.func @scaled_sum(%p: !td.ptr<f32>, %q: !sum, %m: !rows, %row: i64, %from: i32, %to: i32) -> !sum {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c16 = arith.constant 16 : i64
  %c64 = arith.constant 64 : i64
  %step = arith.constant 64 : i32
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : !scores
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
    %column = td.reshape %higher : !rows -> tensor<16x1xf32>
    %shift = td.broadcast %column : tensor<16x1xf32> -> !scores
    %gap = arith.subf %x, %shift : !scores
    %weights = math.exp %gap : !scores
    %drop = arith.subf %peak, %higher : !rows
    %fade = math.exp %drop : !rows
    %fades = td.reshape %fade : !rows -> tensor<16x1xf32>
    %spread = td.broadcast %fades : tensor<16x1xf32> -> !sum
    %faded = arith.mulf %acc, %spread : !sum
    %next = td.dot %weights, %k, %faded : !scores, tensor<64x16xf32> -> !sum
    scf.yield %higher, %next : !rows, !sum
  }
  return %r#1 : !sum
}
