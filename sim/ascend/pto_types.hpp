// The types and compiler built-ins of the PTO-ISA subset, for a host compiler.
//
// Every simulated kernel includes this, so it uses no standard C++ header and hardly any
// templates: a Tile is only a typed way to fill in an npu_tile_t.
#ifndef SIM_ASCEND_PTO_TYPES_HPP
#define SIM_ASCEND_PTO_TYPES_HPP

#include <stddef.h>

#include "sim/ascend/instruction.h"

// The device compiler's own keywords.
#define __ASCEND_SIM__ 1
#define __global__
#define __gm__
#define __ubuf__
#define AICORE

#ifndef NPU_FIRST_REVISION
#define NPU_FIRST_REVISION false
#endif

namespace npu {

// As a default argument, this is the caller's position.
inline npu_site_t here(const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

template <npu_type_t Type>
struct Float16 {
  Float16() = default;
  Float16(double value) { npu_encode(Type, &bits, value); }
  operator float() const { return static_cast<float>(npu_decode(Type, &bits)); }
  uint16_t bits;
};

constexpr npu_type_t type_of(const float *) { return NPU_F32; }
constexpr npu_type_t type_of(const Float16<NPU_F16> *) { return NPU_F16; }
constexpr npu_type_t type_of(const Float16<NPU_BF16> *) { return NPU_BF16; }
constexpr npu_type_t type_of(const int8_t *) { return NPU_I8; }
constexpr npu_type_t type_of(const uint8_t *) { return NPU_U8; }
constexpr npu_type_t type_of(const int16_t *) { return NPU_I16; }
constexpr npu_type_t type_of(const uint16_t *) { return NPU_U16; }
constexpr npu_type_t type_of(const int32_t *) { return NPU_I32; }
constexpr npu_type_t type_of(const uint32_t *) { return NPU_U32; }
constexpr npu_type_t type_of(const int64_t *) { return NPU_I64; }
constexpr npu_type_t type_of(const uint64_t *) { return NPU_U64; }

// Five numbers, of which those not fixed by the type come from the constructor.
template <int64_t... Fixed>
struct Extents {
  template <typename... Given>
  Extents(Given... given) {
    constexpr size_t open = ((Fixed < 0) + ...);
    static_assert(sizeof...(Given) == open || sizeof...(Given) == 5,
                  "give either the dynamic dimensions or all five");
    const int64_t list[] = {static_cast<int64_t>(given)..., 0};
    for (int i = 0, next = 0; i < 5; ++i) {
      if (values[i] < 0) values[i] = list[sizeof...(Given) == 5 ? i : next++];
    }
  }
  int64_t values[5] = {Fixed...};
};

// Stands for `kernel<<<blocks, nullptr, stream>>>`.
template <typename... Parameters>
auto launch(void (*cube)(Parameters...), void (*vector)(Parameters...), uint32_t blocks, void *,
            void *stream) {
  return [=](Parameters... arguments) {
    auto call = [&](void (*entry)(Parameters...)) { entry(arguments...); };
    struct Closure {
      decltype(call) run;
      void (*cube)(Parameters...);
      void (*vector)(Parameters...);
      static void on_cube(void *self) { of(self).run(of(self).cube); }
      static void on_vector(void *self) { of(self).run(of(self).vector); }
      static Closure &of(void *self) { return *static_cast<Closure *>(self); }
    } closure{call, cube, vector};
    const npu_kernel_t kernel{Closure::on_cube, Closure::on_vector, &closure,
                              blocks,           NPU_FIRST_REVISION, NPU_KERNEL_NAME};
    npu_launch(&kernel, stream);
  };
}

}  // namespace npu

using half = npu::Float16<NPU_F16>;
using bfloat16_t = npu::Float16<NPU_BF16>;

using pipe_t = npu_pipe_t;
constexpr pipe_t PIPE_S = NPU_PIPE_S, PIPE_V = NPU_PIPE_V, PIPE_M = NPU_PIPE_M,
                 PIPE_MTE1 = NPU_PIPE_MTE1, PIPE_MTE2 = NPU_PIPE_MTE2, PIPE_MTE3 = NPU_PIPE_MTE3,
                 PIPE_FIX = NPU_PIPE_FIX, PIPE_ALL = NPU_PIPE_ALL;
enum event_t : int {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7,
};

inline int64_t get_block_idx() { return npu_position().block; }
inline int64_t get_block_num() { return npu_position().block_count; }
inline int64_t get_subblockid() { return npu_position().subblock; }
inline int64_t get_subblockdim() { return npu_position().subblock_count; }

inline void set_flag(pipe_t from, pipe_t to, event_t id, npu_site_t at = npu::here()) {
  npu_set_flag(from, to, id, at);
}
inline void wait_flag(pipe_t from, pipe_t to, event_t id, npu_site_t at = npu::here()) {
  npu_wait_flag(from, to, id, at);
}
inline void pipe_barrier(pipe_t pipe, npu_site_t at = npu::here()) { npu_barrier(pipe, at); }
inline void set_ffts_base_addr(uint64_t address, npu_site_t at = npu::here()) {
  npu_set_control_address(address, at);
}
inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message, npu_site_t at = npu::here()) {
  npu_signal_cores(pipe, message, at);
}
inline void wait_flag_dev(int64_t id, npu_site_t at = npu::here()) {
  npu_wait_cores(static_cast<int>(id), at);
}

// The model has no mask or atomic register to reset: each instruction carries its own.
inline void set_mask_norm() {}
inline void set_vector_mask(uint64_t, uint64_t) {}
inline void set_atomic_none() {}

// Nor does the scalar unit have a cache.
enum class cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB };
inline void dcci(const volatile void *, cache_line_t) {}
inline void dsb(mem_dsb_t) {}

// A header cannot see a plain dereference, so scalar accesses to global memory announce themselves.
template <typename T>
T ascend_sim_read(const T *address, npu_site_t at = npu::here()) {
  npu_global_element(address, sizeof(T), false, at);
  return *address;
}
template <typename T, typename Value>
void ascend_sim_write(T *address, Value value, npu_site_t at = npu::here()) {
  npu_global_element(address, sizeof(T), true, at);
  *address = value;
}

// Between the two, nothing may write to the tile's bytes. A device build defines them as nothing.
#define TD_KEEP(tile) npu_keep(&(tile), npu::here())
#define TD_DROP(tile) npu_drop(&(tile), npu::here())

namespace pto {

constexpr int DYNAMIC = -1;

enum class TileType { Vec = NPU_UB, Mat = NPU_L1, Left = NPU_L0A, Right = NPU_L0B, Acc = NPU_L0C };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class Layout { ND = NPU_ROW_MAJOR, DN = NPU_COL_MAJOR };
enum class PadValue {
  Null = NPU_PAD_NONE,
  Zero = NPU_PAD_ZERO,
  Max = NPU_PAD_MAX,
  Min = NPU_PAD_MIN,
};
namespace TileConfig {
constexpr int fractalABSize = 512, fractalCSize = 1024;
}

constexpr npu_layout_t layout_of(BLayout outer, SLayout inner) {
  if (inner == SLayout::NoneBox) return outer == BLayout::RowMajor ? NPU_ROW_MAJOR : NPU_COL_MAJOR;
  if (inner == SLayout::ColMajor) return NPU_ZN;
  return outer == BLayout::RowMajor ? NPU_ZZ : NPU_NZ;
}

constexpr bool is_extent(int valid, int size) {
  return valid == DYNAMIC || (valid > 0 && valid <= size);
}

template <TileType Where, typename T, int R, int C, BLayout Outer = BLayout::RowMajor,
          int ValidR = R, int ValidC = C, SLayout Inner = SLayout::NoneBox,
          int FractalBytes = TileConfig::fractalABSize, PadValue Pad = PadValue::Null>
struct Tile : npu_tile_t {
  static_assert(Outer == BLayout::RowMajor || Inner != SLayout::ColMajor, "no such layout");
  static_assert((Where == TileType::Acc) == (FractalBytes == TileConfig::fractalCSize),
                "accumulators, and only they, have 1024-byte fractals");
  static_assert(NPU_FIRST_REVISION || (is_extent(ValidR, R) && is_extent(ValidC, C)),
                "a static valid extent must be positive and inside the tile");
  using DType = T;
  static constexpr int Rows = R, Cols = C;

  template <typename... Valid>
  Tile(Valid... valid)
      : npu_tile_t{npu_memory_t(Where),
                   npu::type_of(static_cast<T *>(nullptr)),
                   layout_of(Outer, Inner),
                   npu_pad_t(Pad),
                   R,
                   C,
                   ValidR,
                   ValidC,
                   ValidR == R && ValidC == C,
                   -1,
                   0} {
    static_assert(sizeof...(Valid) == 0 || sizeof...(Valid) == (ValidR < 0) + (ValidC < 0),
                  "give one number for each dynamic extent");
    if constexpr (sizeof...(Valid) > 0) {
      const int given[] = {static_cast<int>(valid)...};
      if (ValidR == DYNAMIC) valid_rows = given[0];
      if (ValidC == DYNAMIC) valid_cols = given[sizeof...(Valid) - 1];
    }
  }

  unsigned GetValidRow() const { return valid_rows; }
  unsigned GetValidCol() const { return valid_cols; }
  void SetValidRow(unsigned count) {
    static_assert(ValidR == DYNAMIC, "the type fixes the valid rows");
    valid_rows = static_cast<int>(count);
  }
  void SetValidCol(unsigned count) {
    static_assert(ValidC == DYNAMIC, "the type fixes the valid columns");
    valid_cols = static_cast<int>(count);
  }
  void SetValidShape(unsigned row_count, unsigned col_count) {
    SetValidRow(row_count);
    SetValidCol(col_count);
  }
  T GetValue(uint32_t index, npu_site_t at = npu::here()) {
    return *static_cast<T *>(npu_tile_element(this, index, false, at));
  }
  void SetValue(uint32_t index, T value, npu_site_t at = npu::here()) {
    *static_cast<T *>(npu_tile_element(this, index, true, at)) = value;
  }
};

template <typename T, int R, int C, int ValidR = R, int ValidC = C>
using TileLeft =
    Tile<TileType::Left, T, R, C, BLayout::RowMajor, ValidR, ValidC, SLayout::RowMajor>;
template <typename T, int R, int C, int ValidR = R, int ValidC = C>
using TileRight =
    Tile<TileType::Right, T, R, C, BLayout::RowMajor, ValidR, ValidC, SLayout::ColMajor>;
template <typename T, int R, int C, int ValidR = R, int ValidC = C>
using TileAcc = Tile<TileType::Acc, T, R, C, BLayout::ColMajor, ValidR, ValidC, SLayout::RowMajor,
                     TileConfig::fractalCSize>;

template <int64_t A = DYNAMIC, int64_t B = DYNAMIC, int64_t C = DYNAMIC, int64_t D = DYNAMIC,
          int64_t E = DYNAMIC>
using Shape = npu::Extents<A, B, C, D, E>;
template <int64_t A = DYNAMIC, int64_t B = DYNAMIC, int64_t C = DYNAMIC, int64_t D = DYNAMIC,
          int64_t E = DYNAMIC>
using Stride = npu::Extents<A, B, C, D, E>;

template <typename T, typename Sizes, typename Steps, Layout Order = Layout::ND>
struct GlobalTensor : npu_view_t {
  using DType = T;
  using Shape = Sizes;
  using Stride = Steps;

  GlobalTensor(T *first, const Sizes &sizes = Sizes(), const Steps &steps = Steps())
      : npu_view_t{first, npu::type_of(first), npu_layout_t(Order), {}, {}} {
    __builtin_memcpy(shape, sizes.values, sizeof shape);
    __builtin_memcpy(stride, steps.values, sizeof stride);
  }
};

}  // namespace pto

#endif  // SIM_ASCEND_PTO_TYPES_HPP
