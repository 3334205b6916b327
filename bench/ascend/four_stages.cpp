// The baseline: f16 attention scheduled by hand, the way the vendor describes its own kernel.
//
// A program takes 128 queries of head size 128, and STEP keys a step. Scores (cube), softmax
// (vector), products with V (cube) and rescaling (vector) pass their results through three rings in
// global memory. The first two stages run LOOKAHEAD steps ahead of the others.
//
// The vendor's kernel takes 256 keys a step, and 512 from 32K keys up. Its cube INTERLEAVES the two
// products, 128 keys at a time, which keeps its loads busy but leaves the scores one accumulator.
// attention.py builds each variant by editing these constants, and takes the faster order.
//
// Arguments: q, k, v, out (f16, contiguous), scale (f32), keys (i32, a positive multiple of STEP).
#include <pto/pto-inst.hpp>

#ifndef __ASCEND_SIM__
#define TD_KEEP(tile)
#define TD_DROP(tile)
#endif

using namespace pto;

constexpr int STEP = 256;
constexpr bool INTERLEAVES = false;
constexpr int LOOKAHEAD = 4;
constexpr int COPIES = LOOKAHEAD + 1;  // Of the rescaling factor, which skips a stage.
constexpr int RING_SLOTS = 8;
constexpr int RELEASE_PERIOD = 4;

constexpr int ROWS = 128, HEAD = 128, PIECE = 128;  // The cube takes a PIECE of a step at a time.
constexpr int KIB = 1024;
constexpr int BLOCK_WORKSPACE = 3584 * KIB;

template <typename T, int R, int C, int Pitch>
using Window = GlobalTensor<T, Shape<1, 1, 1, R, C>, Stride<1, 1, 1, Pitch, 1>>;

struct Problem {
  __gm__ half *q, *k, *v, *out;
  float scale;
  int32_t steps;
};

// Two buffers that one pipe fills and another empties, in turn.
template <pipe_t Writer, pipe_t Reader, int FirstEvent, int Address, int Bytes>
struct PingPong {
  int side = 1;
  AICORE event_t event(int which) const { return static_cast<event_t>(FirstEvent + which); }
  AICORE void open() const {
    for (int which = 0; which < 2; ++which) set_flag(Reader, Writer, event(which));
  }
  AICORE void close() const {
    for (int which = 0; which < 2; ++which) wait_flag(Reader, Writer, event(which));
  }
  template <typename T>
  AICORE void claim(T &tile) {
    side ^= 1;
    wait_flag(Reader, Writer, event(side));
    TASSIGN(tile, Address + side * Bytes);
  }
  AICORE void hand_over() const {
    set_flag(Writer, Reader, event(side));
    wait_flag(Writer, Reader, event(side));
  }
  AICORE void release() const { set_flag(Reader, Writer, event(side)); }
};

// One end of a ring of ROWS x Cols slots, whose "ready" flag is Flag and "free" flag Flag + 1.
template <typename T, int Cols, int Offset, int Flag>
struct Ring {
  __gm__ uint8_t *workspace;
  int turn = 0;
  AICORE __gm__ T *slot() const {
    return reinterpret_cast<__gm__ T *>(workspace + Offset) + turn % RING_SLOTS * ROWS * Cols;
  }
  AICORE __gm__ T *await_free() const {
    if (turn >= RING_SLOTS && turn % RELEASE_PERIOD == 0) wait_flag_dev(Flag + 1);
    return slot();
  }
  template <pipe_t Pipe>
  AICORE void publish() {
    ffts_cross_core_sync(Pipe, getFFTSMsg(FFTS_MODE_VAL, Flag));
    ++turn;
  }
  AICORE __gm__ T *await_ready() const {
    wait_flag_dev(Flag);
    return slot();
  }
  AICORE void release() {
    if (++turn % RELEASE_PERIOD != 0) return;
    ffts_cross_core_sync(PIPE_MTE2, getFFTSMsg(FFTS_MODE_VAL, Flag + 1));
  }
  // The writer takes the "free" flags that it has had no need of.
  AICORE void close() const {
    int taken = turn > RING_SLOTS ? (turn - 1 - RING_SLOTS) / RELEASE_PERIOD + 1 : 0;
    for (; taken < turn / RELEASE_PERIOD; ++taken) wait_flag_dev(Flag + 1);
  }
};
using ScoreRing = Ring<float, STEP, 0, 0>;
using WeightRing = Ring<half, STEP, 2048 * KIB, 2>;
using ProductRing = Ring<float, HEAD, 3072 * KIB, 4>;

#if defined(__DAV_CUBE__)
using Operand = Tile<TileType::Mat, half, 128, 128, BLayout::ColMajor, 128, 128, SLayout::RowMajor>;
using Flipped = Tile<TileType::Mat, half, 128, 128, BLayout::RowMajor, 128, 128, SLayout::ColMajor>;
using Accumulator = TileAcc<float, 128, 128>;

struct Core {
  Problem problem;
  ScoreRing scores;
  WeightRing weights;
  ProductRing products;
  PingPong<PIPE_MTE2, PIPE_MTE1, 0, 0, 32 * KIB> q_buffers;
  PingPong<PIPE_MTE2, PIPE_MTE1, 2, 64 * KIB, 32 * KIB> k_buffers;
  PingPong<PIPE_MTE2, PIPE_MTE1, 4, 128 * KIB, 32 * KIB> p_buffers;
  PingPong<PIPE_MTE2, PIPE_MTE1, 6, 192 * KIB, 32 * KIB> v_buffers;
  PingPong<PIPE_MTE1, PIPE_M, 0, 0, 32 * KIB> l0_buffers;  // L0A and L0B go in step.
  PingPong<PIPE_M, PIPE_FIX, 0, 0, 64 * KIB> accumulators;
  Operand q;

  template <typename Right>
  AICORE void multiply(Accumulator &sum, Operand &a, Right &b, bool adds) {
    TileLeft<half, 128, 128> left;
    TileRight<half, 128, 128> right;
    l0_buffers.claim(left);
    TASSIGN(right, l0_buffers.side * 32 * KIB);
    TEXTRACT(left, a, 0, 0);
    TEXTRACT(right, b, 0, 0);
    l0_buffers.hand_over();
    if (adds) {
      TMATMUL_ACC(sum, sum, left, right);
    } else {
      TMATMUL(sum, left, right);
    }
    l0_buffers.release();
  }

  template <int Pitch>
  AICORE void store(Accumulator &sum, __gm__ float *to) {
    accumulators.hand_over();
    Window<float, 128, 128, Pitch> window(to);
    TSTORE(window, sum);
    accumulators.release();
  }

  AICORE void begin(int program) {
    q_buffers.claim(q);
    Window<half, ROWS, HEAD, HEAD> window(problem.q + int64_t{program} * ROWS * HEAD);
    TLOAD(q, window);
    q_buffers.hand_over();
  }

  AICORE void score_piece(int step, int first, __gm__ float *slot) {
    Flipped k;
    k_buffers.claim(k);
    GlobalTensor<half, Shape<1, 1, 1, HEAD, PIECE>, Stride<1, 1, 1, 1, HEAD>, Layout::DN> window(
        problem.k + (int64_t{step} * STEP + first) * HEAD);
    TLOAD(k, window);
    k_buffers.hand_over();
    Accumulator sum;
    claim_accumulator(sum, 0);
    multiply(sum, q, k, false);
    k_buffers.release();
    store<STEP>(sum, slot + first);
  }

  AICORE void product_piece(int step, int first, __gm__ half *slot, Accumulator &sum) {
    Operand p, v;
    v_buffers.claim(v);
    Window<half, PIECE, HEAD, HEAD> values(problem.v + (int64_t{step} * STEP + first) * HEAD);
    TLOAD(v, values);
    v_buffers.hand_over();
    p_buffers.claim(p);
    Window<half, ROWS, PIECE, STEP> window(slot + first);
    TLOAD(p, window);
    p_buffers.hand_over();
    if (first == 0) claim_accumulator(sum, 1);
    multiply(sum, p, v, first > 0);
    p_buffers.release();
    v_buffers.release();
    if (first + PIECE < STEP) return;
    weights.release();
    if (INTERLEAVES) accumulators.side = 1;
    store<HEAD>(sum, products.await_free());
    products.publish<PIPE_FIX>();
  }

  // The accumulators take turns, unless each product must have its own.
  AICORE void claim_accumulator(Accumulator &sum, int own) {
    if (INTERLEAVES) accumulators.side = own ^ 1;
    accumulators.claim(sum);
  }

  // The scores of step `early` and the products of step `late`, where those are not negative.
  AICORE void run(int early, int late) {
    __gm__ float *to = early >= 0 ? scores.await_free() : nullptr;
    const bool interleaves = INTERLEAVES && early >= 0 && late >= 0;
    if (early >= 0 && !interleaves) {
      for (int first = 0; first < STEP; first += PIECE) score_piece(early, first, to);
      scores.publish<PIPE_FIX>();
    }
    if (late < 0) return;
    __gm__ half *from = weights.await_ready();
    Accumulator sum;
    for (int first = 0; first < STEP; first += PIECE) {
      product_piece(late, first, from, sum);
      if (interleaves) score_piece(early, first, to);
    }
    if (interleaves) scores.publish<PIPE_FIX>();
  }

  AICORE void end(int) { q_buffers.release(); }

  AICORE void open() {
    q_buffers.open(), k_buffers.open(), p_buffers.open(), v_buffers.open();
    l0_buffers.open(), accumulators.open();
  }

  AICORE void close() {
    q_buffers.close(), k_buffers.close(), p_buffers.close(), v_buffers.close();
    l0_buffers.close(), accumulators.close(), scores.close(), products.close();
  }
};
#endif

#if defined(__DAV_VEC__)
// A vector core's rows go in strips of 32 KiB of scores, and of 32 rows of the output.
constexpr int OWN_ROWS = ROWS / 2, SCORE_ROWS = 8192 / STEP, SUM_ROWS = 32;
template <typename T, int Rows, int Cols>
using Strip = Tile<TileType::Vec, T, Rows, Cols>;

// A number for each row of a strip: a column to reductions and broadcasts, a row to arithmetic.
template <int Rows>
struct PerRow {
  Tile<TileType::Vec, float, Rows, 1, BLayout::ColMajor> column;
  Tile<TileType::Vec, float, 1, Rows> row;
  AICORE PerRow(int index, int strip) {
    TASSIGN(column, 164 * KIB + (index * OWN_ROWS + strip * Rows) * 4);
    TASSIGN(row, 164 * KIB + (index * OWN_ROWS + strip * Rows) * 4);
  }
};
enum { MAXIMUM, TOTAL, NEW_MAXIMUM, NEW_TOTAL, FACTORS };

struct Core {
  Problem problem;
  ScoreRing scores;
  WeightRing weights;
  ProductRing products;
  PingPong<PIPE_MTE2, PIPE_V, 0, 0, 32 * KIB> score_buffers;
  PingPong<PIPE_MTE2, PIPE_V, 2, 64 * KIB, 16 * KIB> product_buffers;
  PingPong<PIPE_V, PIPE_MTE3, 0, 96 * KIB, 16 * KIB> out_buffers;
  Strip<float, SUM_ROWS, HEAD> sums[2];
  Strip<float, 32, 32> scratch;

  AICORE static int first_row(int strip, int rows) {
    return get_subblockid() * OWN_ROWS + strip * rows;
  }
  AICORE static void settle() { pipe_barrier(PIPE_V); }

  template <int Rows, int Cols, typename Buffers>
  AICORE static void fetch(Buffers &buffers, Strip<float, Rows, Cols> &tile, __gm__ float *from) {
    buffers.claim(tile);
    Window<float, Rows, Cols, Cols> window(from);
    TLOAD(tile, window);
    buffers.hand_over();
  }

  template <int Rows, int Cols>
  AICORE void narrow_and_store(Strip<float, Rows, Cols> &tile, __gm__ half *to) {
    Strip<half, Rows, Cols> narrow;
    out_buffers.claim(narrow);
    TCVT(narrow, tile, RoundMode::CAST_RINT);
    out_buffers.hand_over();
    Window<half, Rows, Cols, Cols> window(to);
    TSTORE(window, narrow);
    out_buffers.release();
  }

  AICORE void begin(int) {}

  // The first step has nothing to rescale.
  AICORE void first_softmax(Strip<float, SCORE_ROWS, STEP> &s, int strip) {
    PerRow<SCORE_ROWS> maximum(MAXIMUM, strip), total(TOTAL, strip);
    TROWMAX(maximum.column, s, scratch);
    settle();
    TROWEXPANDSUB(s, s, maximum.column, scratch);
    settle();
    TMULS(s, s, problem.scale);
    settle();
    TEXP(s, s);
    settle();
    TROWSUM(total.column, s, scratch);
    settle();
  }

  // Independent instructions share a barrier.
  AICORE void softmax(Strip<float, SCORE_ROWS, STEP> &s, int step, int strip) {
    PerRow<SCORE_ROWS> maximum(MAXIMUM, strip), total(TOTAL, strip);
    PerRow<SCORE_ROWS> factor(FACTORS + step % COPIES, strip);
    PerRow<SCORE_ROWS> new_maximum(NEW_MAXIMUM, strip), new_total(NEW_TOTAL, strip);
    TROWMAX(new_maximum.column, s, scratch);
    settle();
    TMAX(new_maximum.row, new_maximum.row, maximum.row);
    settle();
    TSUB(factor.row, maximum.row, new_maximum.row);
    TROWEXPANDSUB(s, s, new_maximum.column, scratch);
    settle();
    TMOV(maximum.row, new_maximum.row);
    TMULS(factor.row, factor.row, problem.scale);
    TMULS(s, s, problem.scale);
    settle();
    TEXP(factor.row, factor.row);
    TD_KEEP(factor.row);
    TEXP(s, s);
    settle();
    TMUL(total.row, total.row, factor.row);
    TROWSUM(new_total.column, s, scratch);
    settle();
    TADD(total.row, total.row, new_total.row);
  }

  AICORE void early_stage(int step) {
    __gm__ float *from = scores.await_ready();
    __gm__ half *to = weights.await_free();
    for (int strip = 0; strip < OWN_ROWS / SCORE_ROWS; ++strip) {
      Strip<float, SCORE_ROWS, STEP> s;
      fetch(score_buffers, s, from + first_row(strip, SCORE_ROWS) * STEP);
      step == 0 ? first_softmax(s, strip) : softmax(s, step, strip);
      narrow_and_store(s, to + first_row(strip, SCORE_ROWS) * STEP);
      score_buffers.release();
    }
    scores.release();
    weights.publish<PIPE_MTE3>();
  }

  AICORE void rescale(int step, int strip) {
    PerRow<SUM_ROWS> factor(FACTORS + step % COPIES, strip);
    TROWEXPANDMUL(sums[strip], sums[strip], factor.column, scratch);
    for (int part = 0; part < SUM_ROWS / SCORE_ROWS; ++part) {
      PerRow<SCORE_ROWS> kept(FACTORS + step % COPIES, strip * SUM_ROWS / SCORE_ROWS + part);
      TD_DROP(kept.row);
    }
    settle();
  }

  AICORE void late_stage(int step) {
    __gm__ float *from = products.await_ready();
    for (int strip = 0; strip < 2; ++strip) {
      if (step > 0) rescale(step, strip);
      Strip<float, SUM_ROWS, HEAD> product;
      fetch(product_buffers, product, from + first_row(strip, SUM_ROWS) * HEAD);
      if (step == 0) TMOV(sums[strip], product);
      if (step > 0) TADD(sums[strip], sums[strip], product);
      product_buffers.release();
    }
    products.release();
    settle();
  }

  AICORE void run(int early, int late) {
    if (early >= 0) early_stage(early);
    if (late >= 0) late_stage(late);
  }

  AICORE void end(int program) {
    for (int strip = 0; strip < 2; ++strip) {
      PerRow<SUM_ROWS> total(TOTAL, strip);
      TROWEXPANDDIV(sums[strip], sums[strip], total.column, scratch);
      settle();
      narrow_and_store(sums[strip],
                       problem.out + (int64_t{program} * ROWS + first_row(strip, SUM_ROWS)) * HEAD);
    }
    settle();
  }

  AICORE void open() {
    TASSIGN<128 * KIB>(sums[0]);
    TASSIGN<144 * KIB>(sums[1]);
    TASSIGN<160 * KIB>(scratch);
    set_mask_norm();
    set_vector_mask(-1, -1);
    score_buffers.open(), product_buffers.open(), out_buffers.open();
  }

  AICORE void close() {
    score_buffers.close(), product_buffers.close(), out_buffers.close(), weights.close();
  }
};
#endif

extern "C" __global__ AICORE void four_stages(uint64_t control, __gm__ uint8_t *workspace,
                                              int32_t programs, __gm__ half *q, __gm__ half *k,
                                              __gm__ half *v, __gm__ half *out, float scale,
                                              int32_t steps) {
#if defined(__DAV_CUBE__) || defined(__DAV_VEC__)
  set_ffts_base_addr(control);
  workspace += get_block_idx() * BLOCK_WORKSPACE;
  Core core{{q, k, v, out, scale, steps}, {workspace}, {workspace}, {workspace}};
  core.open();
  for (int program = get_block_idx(); program < programs; program += get_block_num()) {
    core.begin(program);
    for (int step = 0; step < steps + LOOKAHEAD; ++step)
      core.run(step < steps ? step : -1, step - LOOKAHEAD);
    core.end(program);
  }
  core.close();
#endif
}

extern "C" int rtGetC2cCtrlAddr(uint64_t *address, uint32_t *bytes);

extern "C" int td_ascend_launch(uint32_t blocks, void *stream, void *workspace, void *,
                                const int32_t grid[3], const uint64_t *slots) {
  uint64_t control = 0;
  uint32_t bytes = 0;
  if (int code = rtGetC2cCtrlAddr(&control, &bytes)) return code;
  four_stages<<<blocks, nullptr, stream>>>(
      control, (__gm__ uint8_t *)workspace, grid[0], (__gm__ half *)slots[0],
      (__gm__ half *)slots[1], (__gm__ half *)slots[2], (__gm__ half *)slots[3],
      __builtin_bit_cast(float, uint32_t(slots[4])), int32_t(slots[5]) / STEP);
  return 0;
}
