// RUN: td-opt %s --td-amd-order-programs --set chiplet-order=1 | FileCheck %s
// RUN: td-opt %s --td-amd-order-programs | FileCheck %s --check-prefix=OFF

// CHECK: td.num_programs 2
// CHECK: %[[EIGHT:.*]] = arith.constant 8 : i64
// CHECK: arith.remui %{{.*}}, %[[EIGHT]]
// CHECK: %[[X:.*]] = arith.trunci
// CHECK: td.scatter %arg0, %[[X]]
// OFF-NOT: td.num_programs
// OFF: %[[X:.*]] = td.program_id 0
// OFF: td.scatter %arg0, %[[X]]
func.func @own_number(%out: !td.ptr<i32>) {
  %x = td.program_id 0
  td.scatter %out, %x : !td.ptr<i32>
  return
}
