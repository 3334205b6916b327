// The instructions of the PTO-ISA subset. Each only describes itself to the model.
#ifndef SIM_ASCEND_PTO_INSTRUCTIONS_HPP
#define SIM_ASCEND_PTO_INSTRUCTIONS_HPP

#include "sim/ascend/pto_types.hpp"

namespace pto {

enum class CmpMode { EQ = NPU_EQ, NE = NPU_NE, LT = NPU_LT, LE = NPU_LE, GT = NPU_GT, GE = NPU_GE };
enum class RoundMode {
  CAST_NONE = NPU_NEAREST_EVEN,
  CAST_RINT = NPU_NEAREST_EVEN,
  CAST_ROUND = NPU_NEAREST_AWAY,
  CAST_FLOOR = NPU_DOWNWARD,
  CAST_CEIL = NPU_UPWARD,
  CAST_TRUNC = NPU_TOWARD_ZERO,
};
enum class SaturationMode { ON, OFF };
enum class AtomicType { AtomicNone = NPU_COPY, AtomicAdd = NPU_ADD };

using AnyTile = npu_tile_t;

inline void issue(const npu_instruction_t &instruction) { npu_execute(&instruction); }

constexpr uint16_t FFTS_MODE_VAL = 2;
inline uint16_t getFFTSMsg(uint16_t mode, uint16_t id) { return 1 | mode << 4 | id << 8; }

inline void TASSIGN(AnyTile &tile, int64_t address) {
  tile.address = address;
  tile.written_by = 0;
  tile.must_fit_whole = false;
}
template <size_t Address>
void TASSIGN(AnyTile &tile) {
  TASSIGN(tile, Address);
  tile.must_fit_whole = true;
}
inline void TASSIGN(npu_view_t &view, void *first) { view.data = first; }

// Declares `name(parameters)`. The trailing arguments are the instruction's fields from `dst` on.
#define NPU_UNPACK(...) __VA_ARGS__
#define NPU_DEFINE(name, parameters, form, arith, ...)                   \
  inline void name(NPU_UNPACK parameters, npu_site_t at = npu::here()) { \
    issue({#name, at, form, arith, __VA_ARGS__});                        \
  }

// clang-format off
#define NPU_FROM_ONE(name, form, arith) \
  NPU_DEFINE(name, (AnyTile &dst, AnyTile &a), form, arith, &dst, &a)
#define NPU_FROM_TWO(name, form, arith) \
  NPU_DEFINE(name, (AnyTile &dst, AnyTile &a, AnyTile &b), form, arith, &dst, &a, &b)
#define NPU_FROM_ONE_WITH_SCRATCH(name, form, arith) \
  NPU_DEFINE(name, (AnyTile &dst, AnyTile &a, AnyTile &tmp), form, arith, &dst, &a, nullptr, &tmp)
#define NPU_FROM_TWO_WITH_SCRATCH(name, form, arith) \
  NPU_DEFINE(name, (AnyTile &dst, AnyTile &a, AnyTile &b, AnyTile &tmp), form, arith, \
             &dst, &a, &b, &tmp)
#define NPU_WITH_SCALAR(name, arith) \
  NPU_DEFINE(name, (AnyTile &dst, AnyTile &a, double scalar), NPU_ELEMENTWISE, arith, \
             &dst, &a, nullptr, nullptr, scalar)
#define NPU_ARITHMETIC(OP) \
  NPU_FROM_TWO(T##OP, NPU_ELEMENTWISE, NPU_##OP) \
  NPU_WITH_SCALAR(T##OP##S, NPU_##OP) \
  NPU_FROM_TWO(TCOLEXPAND##OP, NPU_COL_EXPAND, NPU_##OP) \
  NPU_FROM_TWO(TROWEXPAND##OP, NPU_ROW_EXPAND, NPU_##OP) \
  NPU_FROM_TWO_WITH_SCRATCH(TROWEXPAND##OP, NPU_ROW_EXPAND, NPU_##OP)
#define NPU_REDUCTION(OP, arith) \
  NPU_FROM_ONE_WITH_SCRATCH(TROW##OP, NPU_ROW_REDUCE, arith) \
  NPU_FROM_ONE(TCOL##OP, NPU_COL_REDUCE, arith)

NPU_ARITHMETIC(ADD)
NPU_ARITHMETIC(SUB)
NPU_ARITHMETIC(MUL)
NPU_ARITHMETIC(DIV)
NPU_ARITHMETIC(MAX)
NPU_ARITHMETIC(MIN)
NPU_REDUCTION(SUM, NPU_ADD)
NPU_REDUCTION(MAX, NPU_MAX)
NPU_REDUCTION(MIN, NPU_MIN)

NPU_FROM_TWO(TAND, NPU_ELEMENTWISE, NPU_AND)
NPU_FROM_TWO(TOR, NPU_ELEMENTWISE, NPU_OR)
NPU_FROM_TWO_WITH_SCRATCH(TXOR, NPU_ELEMENTWISE, NPU_XOR)
NPU_WITH_SCALAR(TSHLS, NPU_SHL)
NPU_WITH_SCALAR(TSHRS, NPU_SHR)
NPU_FROM_ONE(TNOT, NPU_ELEMENTWISE, NPU_NOT)
NPU_FROM_ONE(TABS, NPU_ELEMENTWISE, NPU_ABS)
NPU_FROM_ONE(TEXP, NPU_ELEMENTWISE, NPU_EXP)
NPU_FROM_ONE(TLOG, NPU_ELEMENTWISE, NPU_LOG)
NPU_FROM_ONE(TSQRT, NPU_ELEMENTWISE, NPU_SQRT)
NPU_FROM_ONE(TRSQRT, NPU_ELEMENTWISE, NPU_RSQRT)
NPU_DEFINE(TNEG, (AnyTile &dst, AnyTile &a), NPU_ELEMENTWISE, NPU_MUL,
           &dst, &a, nullptr, nullptr, -1)
NPU_DEFINE(TDIVS, (AnyTile &dst, double scalar, AnyTile &b), NPU_ELEMENTWISE, NPU_DIV,
           &dst, nullptr, &b, nullptr, scalar)

NPU_DEFINE(TEXPANDS, (AnyTile &dst, double scalar), NPU_FILL, NPU_COPY,
           &dst, nullptr, nullptr, nullptr, scalar)
NPU_FROM_ONE(TROWEXPAND, NPU_ROW_EXPAND, NPU_COPY)
NPU_FROM_ONE(TCOLEXPAND, NPU_COL_EXPAND, NPU_COPY)
NPU_FROM_ONE_WITH_SCRATCH(TTRANS, NPU_TRANSPOSE, NPU_COPY)
NPU_FROM_TWO_WITH_SCRATCH(TGATHER, NPU_GATHER, NPU_COPY)

NPU_DEFINE(TCMP, (AnyTile &mask, AnyTile &a, AnyTile &b, CmpMode mode), NPU_COMPARE, NPU_COPY,
           &mask, &a, &b, nullptr, 0, int(mode))
NPU_DEFINE(TCMPS, (AnyTile &mask, AnyTile &a, double scalar, CmpMode mode), NPU_COMPARE, NPU_COPY,
           &mask, &a, nullptr, nullptr, scalar, int(mode))
NPU_DEFINE(TSEL, (AnyTile &dst, AnyTile &mask, AnyTile &a, AnyTile &b, AnyTile &tmp),
           NPU_SELECT, NPU_COPY, &dst, &a, &b, &tmp, 0, 0, &mask)
NPU_DEFINE(TSELS, (AnyTile &dst, AnyTile &mask, AnyTile &a, AnyTile &tmp, double scalar),
           NPU_SELECT, NPU_COPY, &dst, &a, nullptr, &tmp, scalar, 0, &mask)

NPU_FROM_ONE(TMOV, NPU_MOVE, NPU_COPY)
NPU_FROM_ONE(TFILLPAD, NPU_FILL_PAD, NPU_COPY)
NPU_FROM_ONE(TFILLPAD_INPLACE, NPU_FILL_PAD, NPU_COPY)
NPU_DEFINE(TEXTRACT, (AnyTile &dst, AnyTile &a, uint16_t row = 0, uint16_t col = 0),
           NPU_EXTRACT, NPU_COPY, &dst, &a, nullptr, nullptr, 0, 0, nullptr, nullptr, row, col)
NPU_DEFINE(TLOAD, (AnyTile &dst, npu_view_t &view), NPU_LOAD, NPU_COPY,
           &dst, nullptr, nullptr, nullptr, 0, 0, nullptr, &view)

NPU_FROM_TWO(TMATMUL, NPU_MATMUL, NPU_COPY)
NPU_DEFINE(TMATMUL_ACC, (AnyTile &dst, AnyTile &in, AnyTile &a, AnyTile &b), NPU_MATMUL, NPU_ADD,
           &dst, &a, &b, nullptr, 0, 0, &in)
NPU_DEFINE(TMATMUL_ACC, (AnyTile &dst, AnyTile &a, AnyTile &b), NPU_MATMUL, NPU_ADD,
           &dst, &a, &b, nullptr, 0, 0, &dst)
// clang-format on

template <typename Source, typename View, AtomicType Atomic = AtomicType::AtomicNone>
void TSTORE(View &view, Source &src, npu_site_t at = npu::here()) {
  issue({"TSTORE", at, NPU_STORE, npu_arith_t(Atomic), nullptr, &src, nullptr, nullptr, 0, 0,
         nullptr, &view});
}

inline void TCVT(AnyTile &dst, AnyTile &src, RoundMode mode,
                 SaturationMode saturation = SaturationMode::OFF, npu_site_t at = npu::here()) {
  npu_instruction_t convert{"TCVT", at, NPU_CONVERT, NPU_COPY, &dst, &src};
  convert.mode = int(mode);
  convert.wraps = saturation == SaturationMode::OFF;
  issue(convert);
}

template <typename Row, typename T, int Descending>
void TCI(Row &dst, T start, npu_site_t at = npu::here()) {
  issue({"TCI", at, NPU_IOTA, NPU_COPY, &dst, nullptr, nullptr, nullptr, double(start),
         Descending ? -1 : 1});
}

}  // namespace pto

#endif  // SIM_ASCEND_PTO_INSTRUCTIONS_HPP
