// RUN: td-compile %s --set cpu=avx2 --emit llvm | FileCheck %s --implicit-check-not='call double'
// RUN: td-compile %s --set cpu=neon --emit llvm | FileCheck %s --implicit-check-not='call double'
// RUN: td-compile %s --set cpu=sse4 --emit llvm | FileCheck %s --check-prefix=NO-FMA

// The only call of libm is for the sine of a huge number, behind a branch that is marked as rare.
// CHECK: fcmp ogt <{{[48]}} x float> %{{.*}}, splat (float 0x4130000000000000)
// CHECK: br i1 %{{.*}}, !prof ![[RARE:[0-9]+]]
// CHECK: call double %
// CHECK: ![[RARE]] = !{!"branch_weights", !"expected", i32 {{1, i32 2000|2000, i32 1}}}

// NO-FMA-COUNT-3: call double %
!tile = tensor<64xf32>
func.func @functions(%p: !td.ptr<f32>) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 64 : i32
  %one = arith.constant 1 : i64
  %desc = td.make_desc %p, [%size], [%one] : !td.desc<64xf32>
  %x = td.load %desc[%zero] : !td.desc<64xf32>
  %0 = math.erf %x : !tile
  %1 = math.log1p %0 : !tile
  %2 = math.powf %1, %x : !tile
  %3 = td.libm "lgamma"(%2) : !tile -> !tile
  %4 = math.sin %3 : !tile
  td.store %desc[%zero], %4 : !td.desc<64xf32>
  return
}
