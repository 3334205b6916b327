// Prints what the builder makes of each kernel, or its error, for FileCheck.
#include <stdio.h>
#include <tdkit/builder.h>

static td_value_t floats(td_builder_t *b) { return td_pointer_param(b, "p", TD_DTYPE_F32, 1); }
static td_value_t count(td_builder_t *b) { return td_scalar_param(b, "n", TD_DTYPE_I32, 1); }

// CHECK-LABEL: module attributes {td.version = 1 : i32}
// CHECK: @parameters(%arg0: !td.ptr<bf16> {td.divisibility = 16 : i32, td.name = "x"}
// CHECK-SAME: %arg1: i64 {td.name = "n"}
// CHECK-SAME: %arg2: !td.desc<4x8xf16> {td.name = "d"}
// CHECK: td.num_programs 2
// CHECK: loc("{{.*}}builder_test.c":[[@LINE+5]]:0)
static void parameters(td_builder_t *b) {
  td_pointer_param(b, "x", TD_DTYPE_BF16, 16);
  td_scalar_param(b, "n", TD_DTYPE_I64, 1);
  td_descriptor_param(b, "d", TD_DTYPE_F16, 4, 8);
  td_num_programs(b, 2);
}

// CHECK-LABEL: @broadcasting
// CHECK-DAG: td.broadcast {{.*}} tensor<3x1xi32> -> tensor<3x5xi32>
// CHECK-DAG: td.reshape {{.*}} tensor<5xi32> -> tensor<1x5xi32>
// CHECK: arith.cmpi sle, {{.*}} tensor<3x5xi32>
// CHECK: td.splat %arg0 : tensor<3x5xi32>
// CHECK: arith.select {{.*}} tensor<3x5xi1>, tensor<3x5xi32>
static void broadcasting(td_builder_t *b) {
  td_value_t n = count(b);
  td_value_t rows = td_column(td_range(b, 3));
  td_select(td_le(td_range(b, 5), rows), n, -1);
}

// CHECK-LABEL: @promotion
// CHECK: arith.constant 2.000000e+00 : f16
// CHECK: arith.mulf {{.*}} : f16
// CHECK: arith.sitofp %arg2 : i32 to f32
// CHECK: arith.mulf {{.*}} : f32
// CHECK: arith.extf %arg0 : f16 to f32
// CHECK: arith.extf %arg1 : bf16 to f32
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.extui {{.*}} : i1 to i32
// CHECK: arith.cmpf une
// CHECK: arith.truncf %arg0 : f16 to f8E4M3FNUZ
// CHECK: arith.truncf %arg1 : bf16 to f8E5M2FNUZ
static void promotion(td_builder_t *b) {
  td_value_t half = td_scalar_param(b, "half", TD_DTYPE_F16, 1);
  td_value_t brain = td_scalar_param(b, "brain", TD_DTYPE_BF16, 1);
  td_value_t n = count(b);
  td_mul(half, 2);
  td_mul(n, 0.5);
  td_add(half, brain);
  td_add(n, td_lt(n, 0));
  td_cast(half, TD_DTYPE_I1);
  td_cast(half, TD_DTYPE_F8E4M3FNUZ);
  td_cast(brain, TD_DTYPE_F8E5M2FNUZ);
}

// CHECK-LABEL: @bits_and_functions
// CHECK: %[[SHIFTED:.*]] = arith.shli %arg0, %
// CHECK: arith.ori %[[SHIFTED]], %
// CHECK: %[[ROOT:.*]] = math.sqrt %arg1
// CHECK: math.log2 %[[ROOT]]
static void bits_and_functions(td_builder_t *b) {
  td_or(td_shift_left(count(b), 3), 1);
  td_log2(td_sqrt(td_scalar_param(b, "x", TD_DTYPE_F32, 1)));
}

// CHECK-LABEL: @control_flow
// CHECK: %[[SUM:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[OLD:.*]] = %
// CHECK:   %[[NEXT:.*]] = scf.if
// CHECK:     arith.addi %[[OLD]], %[[I]]
// CHECK:   } else {
// CHECK:     scf.yield %[[OLD]]
// CHECK:   scf.yield %[[NEXT]]
// CHECK: arith.cmpi sge, %[[SUM]]
// CHECK: td.assert {{.*}} "overflow"
static void control_flow(td_builder_t *b) {
  td_value_t sum = td_full(b, TD_DTYPE_I32, 0);
  TD_FOR(b, i, 0, count(b), 2, &sum) {
    TD_IF(td_ne(i, 4), &sum) { sum = td_add(sum, i); }
  }
  td_assert(td_ge(sum, 0), "overflow");
}

// CHECK-LABEL: @pointers
// CHECK: td.add_ptr {{.*}} tensor<4x!td.ptr<f32>>, tensor<4xi32>
// CHECK: td.gather %{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}} : tensor<4x!td.ptr<f32>>
// CHECK: arith.minnumf
// CHECK: td.scatter %arg0, %{{[^,]*}} : !td.ptr<f32>
// CHECK: td.atomic add relaxed
static void pointers(td_builder_t *b) {
  td_value_t p = floats(b);
  td_value_t i = td_range(b, 4);
  td_value_t addresses = td_add(p, i);
  td_scatter(p, td_min_along(td_gather(addresses, td_lt(i, 3), 1), 0));
  td_atomic_add(addresses, 1, td_gt(i, 0));
}

// Only the first error is reported.
// CHECK: builder_test.c:[[@LINE+2]]: add: cannot broadcast tensor<3xi32> to tensor<4xi32>{{$}}
static void clashing_shapes(td_builder_t *b) {
  td_value_t sum = td_add(td_range(b, 3), td_range(b, 4));
  TD_FOR(b, i, 0, 3, 1, &sum) { sum = td_dot(sum, sum); }
  td_store(sum, sum, 0);
}

// CHECK: [[@LINE+3]]: dot: 'td.dot' op cannot multiply
static void refused_by_the_verifier(td_builder_t *b) {
  td_value_t x = td_full(b, TD_DTYPE_F32, 1, 2, 3);
  td_dot(x, x);
}

// CHECK: exp: cannot take i32
static void wrong_kind_of_number(td_builder_t *b) { td_exp(count(b)); }

// CHECK: load: operand 1 must be a descriptor
static void load_from_a_pointer(td_builder_t *b) { td_load(floats(b), 0); }

// CHECK: gather: operand 1 must be a pointer
static void gather_from_a_number(td_builder_t *b) { td_gather(count(b)); }

// CHECK: describe: operand 2 must be an integer of at most 32 bits
static void fractional_size(td_builder_t *b) { td_describe(floats(b), TD_AXIS(2.5, 1, 4)); }

// CHECK: store: 'td.store' op needs 1 offsets, not 2
static void too_many_offsets(td_builder_t *b) {
  td_store(td_describe(floats(b), TD_AXIS(8, 1, 4)), 0, 0, 0);
}

// CHECK: range: operand 1 must be a C integer from 1 to
static void size_at_run_time(td_builder_t *b) { td_range(b, count(b)); }

// CHECK: add: 4294967296 does not fit in i32
static void huge_number(td_builder_t *b) { td_add(count(b), 1LL << 32); }

// CHECK: mul: operand 2 is unset, or was computed from C numbers alone
static void numbers_alone(td_builder_t *b) { td_mul(count(b), td_add(1, 2)); }

// CHECK: add: operand 2 is not a value
static void result_of_a_store(td_builder_t *b) { td_add(count(b), td_scatter(floats(b), 1)); }

// CHECK: if: operand 1 must be a truth value
static void number_as_a_condition(td_builder_t *b) {
  TD_IF(count(b)) {}
}

// CHECK: [[@LINE+3]]: for: a carried variable changes from i32 to f32
static void carried_type_changes(td_builder_t *b) {
  td_value_t x = count(b);
  TD_FOR(b, i, 0, 3, 1, &x) { x = td_mul(x, 0.5); }
}

// CHECK: [[@LINE+4]]: finish: operand #0 does not dominate this use
static void variable_not_carried(td_builder_t *b) {
  td_value_t x = count(b);
  TD_FOR(b, i, 0, 3, 1) { x = td_add(x, i); }
  td_abs(x);
}

// CHECK: [[@LINE+2]]: finish: the body of this TD_FOR or TD_IF was left by a jump
static void jump_out_of_a_body(td_builder_t *b) {
  TD_FOR(b, i, 0, 3, 1) { break; }
}

// CHECK: add: operand 2 belongs to another builder
static void two_builders(td_builder_t *b) {
  td_builder_t *other = NULL;
  if (td_builder_create("other", &other, NULL) == TD_OK) td_add(count(b), count(other));
  td_builder_destroy(other);
}

static void show(const char *name, void (*kernel)(td_builder_t *b)) {
  td_builder_t *b = NULL;
  td_error_t error;
  const char *ir = NULL;
  if (td_builder_create(name, &b, &error) == TD_OK) kernel(b);
  puts(b && td_builder_finish(b, &ir, &error) == TD_OK ? ir : error.message);
  td_builder_destroy(b);
}
#define SHOW(kernel) show(#kernel, kernel)

int main(void) {
  SHOW(parameters);
  SHOW(broadcasting);
  SHOW(promotion);
  SHOW(bits_and_functions);
  SHOW(control_flow);
  SHOW(pointers);
  SHOW(clashing_shapes);
  SHOW(refused_by_the_verifier);
  SHOW(wrong_kind_of_number);
  SHOW(load_from_a_pointer);
  SHOW(gather_from_a_number);
  SHOW(fractional_size);
  SHOW(too_many_offsets);
  SHOW(size_at_run_time);
  SHOW(huge_number);
  SHOW(numbers_alone);
  SHOW(result_of_a_store);
  SHOW(number_as_a_condition);
  SHOW(carried_type_changes);
  SHOW(variable_not_carried);
  SHOW(jump_out_of_a_body);
  SHOW(two_builders);
  return 0;
}
