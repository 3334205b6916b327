"""What each instruction computes, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from ascend_snippets import Snippets

SNIPPETS = Snippets()
NAMES = {
    np.float32: "float",
    np.float16: "half",
    ml_dtypes.bfloat16: "bfloat16_t",
    np.int8: "int8_t",
    np.int16: "int16_t",
    np.int32: "int32_t",
    np.int64: "int64_t",
}
ROWS, COLS = 16, 128


def random(dtype, shape, seed=0):
    rng = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return (rng.integers(-64, 64, shape) / 8 + 1 / 16).astype(dtype)  # Sums of these are exact.


def vector_case(code, expected, dtype=np.float32):
    """`code` makes `d`, which starts as zeros, from `a` and `b`."""
    t = NAMES[dtype]
    snippet = SNIPPETS.add(f"""
        using T = {t}; using Whole = Vec<T, {ROWS}, {COLS}>;
        auto a = at<Whole>(0), b = at<Whole>(8192), d = at<Whole>(16384), tmp = at<Whole>(24576);
        auto column = at<Column<T, {ROWS}>>(8192), d_column = at<Column<T, {ROWS}>>(16384);
        auto row = at<Vec<T, 1, {COLS}>>(8192), d_row = at<Vec<T, 1, {COLS}>>(16384);
        auto mask = at<Vec<uint8_t, {ROWS}, 32>>(32768);
        LOAD(a, x) LOAD(b, (T *)x + {ROWS * COLS}) TEXPANDS(d, 0); SETTLE {code}; SETTLE STORE(d, y)
    """)
    return pytest.param(snippet, expected, dtype, id=f"{code} {t}")


def column(b):
    return b.ravel()[:ROWS, None]


def first(values):
    return np.pad(values.ravel(), (0, ROWS * COLS - values.size)).reshape(ROWS, COLS)


def wide(function):
    return lambda a, b: function(a.astype(np.float64))


COMPARISONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}
VECTOR_CASES = [
    *(
        vector_case(f"T{name}(d, a, b)", function, dtype)
        for name, function in [
            ("ADD", np.add),
            ("SUB", np.subtract),
            ("MUL", np.multiply),
            ("MAX", np.maximum),
            ("MIN", np.minimum),
        ]
        for dtype in (np.float32, np.float16, np.int32)
    ),
    *(
        vector_case(
            f"TCMP(mask, a, b, CmpMode::{name}); SETTLE TSEL(d, mask, a, d, tmp)",
            lambda a, b, holds=holds: np.where(holds(a, b), a, 0),
        )
        for name, holds in COMPARISONS.items()
    ),
    vector_case(
        "TCMPS(mask, a, 1, CmpMode::GT); SETTLE TSELS(d, mask, b, tmp, 9)",
        lambda a, b: np.where(a > 1, b, 9),
        np.float16,
    ),
    vector_case("TDIV(d, a, b)", np.divide),
    vector_case("TDIVS(d, 3, a)", lambda a, b: 3 / a),
    vector_case("TDIVS(d, a, 3)", lambda a, b: a / 3),
    vector_case("TMULS(d, a, 0.1f)", lambda a, b: a * np.float16(0.1), np.float16),
    vector_case("TADDS(d, a, 2000000000)", lambda a, b: a + np.int32(2000000000), np.int32),
    vector_case("TNEG(d, a)", lambda a, b: -a),
    vector_case("TABS(d, a)", wide(np.abs)),
    vector_case("TEXP(d, a)", wide(np.exp)),
    vector_case("TLOG(d, a)", wide(np.log)),
    vector_case("TSQRT(d, a)", wide(np.sqrt)),
    vector_case("TRSQRT(d, a)", wide(lambda a: 1 / np.sqrt(a))),
    vector_case("TAND(d, a, b)", np.bitwise_and, np.int16),
    vector_case("TOR(d, a, b)", np.bitwise_or, np.int32),
    vector_case("TXOR(d, a, b, tmp)", np.bitwise_xor, np.int16),
    vector_case("TNOT(d, a)", lambda a, b: ~a, np.int16),
    vector_case("TSHLS(d, a, 5)", lambda a, b: a << 5, np.int32),
    vector_case("TSHRS(d, a, 5)", lambda a, b: a >> 5, np.int32),
    vector_case(
        "auto u = at<Vec<uint32_t, 16, 128>>(0), e = at<Vec<uint32_t, 16, 128>>(16384); "
        "TSHRS(e, u, 5)",
        lambda a, b: (a.view(np.uint32) >> 5).view(np.int32),
        np.int32,
    ),
    vector_case(
        "TEXPANDS(d, 2047); SETTLE TAND(b, b, d); SETTLE TGATHER(d, a, b, tmp)",
        lambda a, b: a.ravel()[b & 2047],
        np.int32,
    ),
    vector_case("TMOV(d, a)", lambda a, b: a),
    vector_case(
        "TCI<decltype(d_row), T, 1>(d_row, 7)", lambda a, b: first(7 - np.arange(COLS)), np.int32
    ),
    vector_case("TROWEXPAND(d, column)", lambda a, b: column(b) + np.zeros_like(a), np.int32),
    vector_case("TCOLEXPAND(d, row)", lambda a, b: b[0] + np.zeros_like(a), np.int32),
    vector_case("TROWEXPANDSUB(d, a, column, tmp)", lambda a, b: a - column(b)),
    vector_case("TROWEXPANDSUB(d, column, a)", lambda a, b: column(b) - a),
    vector_case(
        "auto blocks = at<Vec<T, 16, 8>>(8192); TROWEXPANDMUL(d, a, blocks)",
        lambda a, b: a * np.tile(b[0].reshape(16, 8), 16),
    ),
    vector_case("TCOLEXPANDDIV(d, a, row)", lambda a, b: a / b[0]),
    vector_case("TROWSUM(d_column, a, tmp)", lambda a, b: first(a.sum(1))),
    vector_case("TROWMAX(d_column, a, tmp)", lambda a, b: first(a.max(1))),
    vector_case("TROWMIN(d_column, a, tmp)", lambda a, b: first(a.min(1)), np.int32),
    vector_case("TCOLSUM(d_row, a)", lambda a, b: first(a.sum(0))),
    vector_case("TCOLMAX(d_row, a)", lambda a, b: first(a.max(0))),
    vector_case(
        "auto flipped = at<Vec<T, 128, 16>>(16384); TTRANS(flipped, a, tmp)",
        lambda a, b: first(a.T),
    ),
    vector_case(
        "auto s = at<Part<T, 16, 128, 5, 11>>(0); "
        "auto p = at<Vec<T, 16, 128, PadValue::Min>>(16384); TFILLPAD(p, s)",
        lambda a, b: np.pad(a[:5, :11], ((0, 11), (0, 117)), constant_values=-np.inf),
    ),
]


@pytest.mark.parametrize(("snippet", "expected", "dtype"), VECTOR_CASES)
def test_vector_instruction(snippet, expected, dtype):
    a, b = (random(dtype, (ROWS, COLS), seed) for seed in (1, 2))
    if not np.issubdtype(dtype, np.integer):
        a[3, 20] = b[4, 21] = np.nan
    with np.errstate(all="ignore"):
        want = expected(a, b).astype(dtype)
    np.testing.assert_array_equal(snippet(a, b, dtype=dtype, shape=a.shape), want)


def conversion(source, result, mode, count=4096):
    snippet = SNIPPETS.add(f"""
        auto a = at<Vec<{NAMES[source]}, 1, {count}>>(0);
        auto d = at<Vec<{NAMES[result]}, 1, {count}>>(65536);
        LOAD(a, x) SETTLE TCVT(d, a, RoundMode::CAST_{mode}); SETTLE STORE(d, y)
    """)
    return lambda values: snippet(values.astype(source), dtype=result, shape=count)


NARROW = [np.float16, ml_dtypes.bfloat16]
WIDEN = {dtype: conversion(dtype, np.float32, "NONE") for dtype in NARROW}
NARROWING = {
    (dtype, mode): conversion(np.float32, dtype, mode)
    for dtype in NARROW
    for mode in ("RINT", "FLOOR", "CEIL", "TRUNC")
}
ROUNDINGS = {
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "ROUND": lambda v: np.trunc(v + np.copysign(0.5, v)),
}
TO_WHOLE = {
    (dtype, mode): conversion(np.float32, dtype, mode)
    for dtype in (np.float32, np.int32)
    for mode in ROUNDINGS
}
TO_LOW_WORD = conversion(np.int64, np.int32, "NONE")


@pytest.mark.parametrize("dtype", NARROW)
def test_every_16_bit_float_widens_exactly(dtype):
    for values in np.arange(1 << 16, dtype=np.uint16).view(dtype).reshape(16, -1):
        np.testing.assert_array_equal(WIDEN[dtype](values), values.astype(np.float32))


@pytest.mark.parametrize(("dtype", "mode"), NARROWING)
def test_narrowing_rounds_as_asked(dtype, mode):
    """Between two neighbours, the largest pair and the subnormals among them."""
    largest = int(np.array(np.inf, dtype).view(np.uint16)) - 1
    bits = np.linspace(0, largest - 1, 512).astype(np.uint16)
    inner, outer = (each.view(dtype).astype(np.float64) for each in (bits, bits + 1))
    share = np.array([0, 0.25, 0.5, 0.75])[:, None]
    sign = np.array([1, -1])[:, None, None]
    goes_out = {
        "RINT": (share > 0.5) | (share == 0.5) & (bits % 2 == 1),
        "TRUNC": False,
        "FLOOR": (share > 0) & (sign < 0),
        "CEIL": (share > 0) & (sign > 0),
    }[mode]
    values = sign * (inner + share * (outer - inner))
    want = np.broadcast_to(sign * np.where(goes_out, outer, inner), values.shape)
    np.testing.assert_array_equal(NARROWING[dtype, mode](values).astype(np.float64), want.ravel())


def test_narrowing_overflows_only_outward():
    values = np.resize([65519, 65520, -1e9, np.inf], 4096)
    assert list(NARROWING[np.float16, "RINT"](values)[:4]) == [65504, np.inf, -np.inf, np.inf]
    assert list(NARROWING[np.float16, "TRUNC"](values)[:4]) == [65504, 65504, -65504, np.inf]


@pytest.mark.parametrize(("dtype", "mode"), TO_WHOLE)
def test_rounding_to_whole_numbers(dtype, mode):
    values = np.arange(-2048, 2048) / 4
    np.testing.assert_array_equal(TO_WHOLE[dtype, mode](values), ROUNDINGS[mode](values))


def test_floats_saturate_and_integers_wrap():
    saturated = TO_WHOLE[np.int32, "TRUNC"](np.resize([3e9, -np.inf, np.nan], 4096))
    assert list(saturated[:3]) == [2**31 - 1, -(2**31), 0]
    values = random(np.int64, 4096)
    np.testing.assert_array_equal(TO_LOW_WORD(values), values.astype(np.int32))


def product(dtype, right_is_transposed):
    """Half of A times B, then the other half added, so that every offset and layout matters."""
    t, sum_type = NAMES[dtype], "int32_t" if dtype == np.int8 else "float"
    # The NZ of a transpose is the ZN of the matrix.
    loaded, seen = ("96, 128", "Zn") if right_is_transposed else ("128, 96", "Nz")
    snippet = SNIPPETS.add(
        f"""
        auto a = at<Nz<{t}, 32, 128>>(0); auto loaded = at<Nz<{t}, {loaded}>>(32768);
        auto b = at<{seen}<{t}, 128, 96>>(32768); auto c = at<TileAcc<{sum_type}, 32, 96>>(0);
        auto l = at<TileLeft<{t}, 32, 64>>(0); auto r = at<TileRight<{t}, 64, 96>>(0);
        LOAD(a, x) LOAD(loaded, ({t} *)x + 32 * 128) SETTLE
        TEXTRACT(l, a, 0, 0); TEXTRACT(r, b, 0, 0); SETTLE TMATMUL(c, l, r); SETTLE
        TEXTRACT(l, a, 0, 64); TEXTRACT(r, b, 64, 0); SETTLE TMATMUL_ACC(c, c, l, r); SETTLE
        STORE(c, y)
    """,
        on="ON_CUBE",
    )
    return pytest.param(snippet, dtype, right_is_transposed, id=f"{t} {seen}")


@pytest.mark.parametrize(
    ("snippet", "dtype", "is_transposed"),
    [product(dtype, flip) for dtype in (np.float32, *NARROW, np.int8) for flip in (False, True)],
)
def test_matmul(snippet, dtype, is_transposed):
    a, b = random(dtype, (32, 128), 1), random(dtype, (128, 96), 2)
    got = snippet(
        a,
        b.T if is_transposed else b,
        shape=(32, 96),
        dtype=np.int32 if dtype == np.int8 else np.float32,
    )
    np.testing.assert_array_equal(got, a.astype(np.float64) @ b.astype(np.float64))


CUBED = SNIPPETS.add(
    """
    auto m = at<Nz<half, 32, 32>>(0); auto c = at<TileAcc<float, 32, 32>>(0);
    auto l = at<TileLeft<half, 32, 32>>(0); auto r = at<TileRight<half, 32, 32>>(0);
    LOAD(m, x) SETTLE TMOV(l, m); TMOV(r, m); SETTLE TMATMUL(c, l, r); SETTLE
    TMOV(m, c); SETTLE TMOV(l, m); SETTLE TMATMUL(c, l, r); SETTLE
    View<half> to((half *)y, {32, 32}, {32}); TSTORE(to, c);
""",
    on="ON_CUBE",
)
WINDOWS = SNIPPETS.add("""
    auto t = at<Part<float, 8, 16, 6, 5>>(0);
    GlobalTensor<float, Shape<1, 2, 1, 3, 5>, Stride<0, 1024, 0, 64, 1>> from((float *)x + 1);
    TLOAD(t, from); SETTLE STORE(t, (float *)y + 2, 64)
""")
ADD_UP = SNIPPETS.add(
    """
    auto t = at<Vec<float, 8, 8>>(0); LOAD(t, x) SETTLE
    auto to = view(t, y); TSTORE<decltype(t), decltype(to), AtomicType::AtomicAdd>(to, t);
""",
    on="!ON_CUBE",
)
POSITIONS = SNIPPETS.add(
    """
    int core = ON_CUBE ? 0 : 1 + get_subblockid();
    ascend_sim_write((float *)y + get_block_idx() * 3 + core,
                     float(half(get_block_num() + 0.25 * get_subblockdim())));
""",
    on="true",
)


def test_an_accumulator_narrows_into_l1_and_global_memory():
    m = np.random.default_rng(0).integers(-1, 2, (32, 32))
    got = CUBED(m.astype(np.float16), dtype=np.float16, shape=m.shape)
    np.testing.assert_array_equal(got, m @ m @ m)


def test_transfers_move_only_the_valid_region():
    data = random(np.float32, (64, 64))
    want = np.zeros_like(data)
    want[:6, 2:7] = data[[0, 1, 2, 16, 17, 18], 1:6]
    np.testing.assert_array_equal(WINDOWS(data), want)


def test_atomic_adds_from_every_core_need_no_order():
    data = random(np.float32, (8, 8))
    np.testing.assert_array_equal(ADD_UP(data, shape=(8, 8), blocks=5), 10 * data)


def test_a_launch_has_three_cores_a_block_and_at_most_24_blocks():
    want = [[24.25, 24.5, 24.5]] * 24 + [[0, 0, 0]] * 6
    np.testing.assert_array_equal(POSITIONS(shape=(30, 3), blocks=30), want)
