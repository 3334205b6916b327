"""What each ALU opcode must compute in one lane, stated apart from the simulator's own table.

The rules follow chapters 6 and 12 of AMD's "AMD Instinct MI300" Instruction Set Architecture guide.

A case is (instruction, types, rule). The types are those of the result and then of the sources A, B
and C, which follow the mnemonic unless the instruction spells its operands out. A rule's parameters
name what it reads: a, b, c, the destination's old value d, and the flag f (VCC's bit, or SCC). It
returns the result, or the result and the new flag. Integers are exact and wrap afterwards.

A type may end in: x2, a packed pair; +, the low half of a register whose high half stays; ^, the
reverse; ~, a result within one ulp.
"""

import math
import operator

import numpy as np
from amd_alu_rules import (
    FP8,
    carry,
    clip,
    digits,
    dot,
    float_class,
    flushed,
    fma,
    fmax,
    fmedian,
    fmin,
    fraction,
    half_dot,
    half_toward_zero,
    halves,
    nonzero,
    overflow,
    pack,
    pair_bits,
    permute,
    quarters,
    saturated,
    signed,
    to_integer,
    unsigned,
)

BITWISE = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
ORDERINGS = {name: getattr(operator, name) for name in ("lt", "le", "eq", "ge", "gt", "ne")}


def scalar_cases_of_width(n):
    u, i = f"u{n}", f"i{n}"
    for name, rule in BITWISE.items():
        yield f"s_{name}_b{n}", f"{u} {u} {u}", lambda a, b, rule=rule: nonzero(rule(a, b), n)
    yield f"s_mov_b{n}", f"{u} {u}", lambda a: a
    yield f"s_cselect_b{n}", f"{u} {u} {u}", lambda a, b, f: a if f else b
    yield f"s_cmov_b{n}", f"{u} {u}", lambda a, d, f: a if f else d
    yield f"s_not_b{n}", f"{u} {u}", lambda a: nonzero(~a, n)
    yield f"s_lshl_b{n}", f"{u} {u} u32", lambda a, b: nonzero(a * 2 ** (b % n), n)
    yield f"s_lshr_b{n}", f"{u} {u} u32", lambda a, b: nonzero(a // 2 ** (b % n), n)
    yield f"s_ashr_i{n}", f"{i} {i} u32", lambda a, b: nonzero(a // 2 ** (b % n), n)
    yield f"s_bfm_b{n}", f"{u} u32 u32", lambda a, b: 2 ** (a % n) - 1 << b % n
    for t, read in ((u, unsigned), (i, signed)):
        yield (
            f"s_bfe_{t}",
            f"{t} {t} u32",
            lambda a, b, read=read: nonzero(read(a >> b % n, (b >> 16) % 128), n),
        )
    yield f"s_brev_b{n}", f"{u} {u}", lambda a: int(digits(a, n)[::-1], 2)
    yield f"s_bcnt0_i32_b{n}", f"i32 {u}", lambda a: nonzero(digits(a, n).count("0"))
    yield f"s_bcnt1_i32_b{n}", f"i32 {u}", lambda a: nonzero(digits(a, n).count("1"))
    yield f"s_ff1_i32_b{n}", f"i32 {u}", lambda a: digits(a, n)[::-1].find("1")
    yield f"s_flbit_i32_b{n}", f"i32 {u}", lambda a: digits(a, n).find("1")
    yield f"s_bitset0_b{n}", f"{u} u32", lambda a, d: d & ~(2 ** (a % n))
    yield f"s_bitset1_b{n}", f"{u} u32", lambda a, d: d | 2 ** (a % n)
    yield f"s_bitcmp0_b{n} A, B", f"u32 {u} u32", lambda a, b, d: (d, digits(a, n)[~(b % n)] == "0")
    yield f"s_bitcmp1_b{n} A, B", f"u32 {u} u32", lambda a, b, d: (d, digits(a, n)[~(b % n)] == "1")


def first_unlike_sign(a):
    return digits(a, 32).find("0" if a < 0 else "1")


def scalar_cases():
    yield from scalar_cases_of_width(32)
    yield from scalar_cases_of_width(64)
    u, i = "u32 u32 u32", "i32 i32 i32"
    yield "s_mov_b64 D, 0xffff0000", "u64", lambda: 0xFFFF0000
    yield "s_ashr_i64 D, 0xffff0000, 4", "i64", lambda: (-0x1000, True)
    yield "s_mov_b64 D, -2", "u64", lambda: -2
    yield "s_mov_b64 D, 2.0", "f64", lambda: 2.0
    yield "s_movk_i32 D, 0xff00", "i32", lambda: -256
    yield "s_addk_i32 D, 0xff00", "i32", lambda d: overflow(d - 256)
    yield "s_mulk_i32 D, 0xff00", "i32", lambda d: d * -256
    yield "s_add_u32", u, lambda a, b: carry(a + b)
    yield "s_sub_u32", u, lambda a, b: carry(a - b)
    yield "s_addc_u32", u, lambda a, b, f: carry(a + b + f)
    yield "s_subb_u32", u, lambda a, b, f: carry(a - b - f)
    yield "s_add_i32", i, lambda a, b: overflow(a + b)
    yield "s_sub_i32", i, lambda a, b: overflow(a - b)
    for n in range(1, 5):
        yield f"s_lshl{n}_add_u32", u, lambda a, b, n=n: carry(a * 2**n + b)
    yield "s_mul_i32", i, lambda a, b: a * b
    yield "s_abs_i32", "i32 i32", lambda a: nonzero(abs(a))
    yield "s_absdiff_i32", i, lambda a, b: nonzero(abs(signed(a - b, 32)))
    yield "s_sext_i32_i8", "i32 u32", lambda a: signed(a, 8)
    yield "s_sext_i32_i16", "i32 u32", lambda a: signed(a, 16)
    yield "s_flbit_i32", "i32 i32", first_unlike_sign
    yield "s_pack_ll_b32_b16", u, lambda a, b: pack(a, b)
    yield "s_pack_lh_b32_b16", u, lambda a, b: pack(a, b >> 16)
    yield "s_pack_hh_b32_b16", u, lambda a, b: pack(a >> 16, b >> 16)
    for t, immediate in (("u32", 0xFFFF), ("i32", -1)):
        yield f"s_mul_hi_{t}", f"{t} {t} {t}", lambda a, b: a * b // 2**32
        yield f"s_min_{t}", f"{t} {t} {t}", lambda a, b: (min(a, b), a < b)
        yield f"s_max_{t}", f"{t} {t} {t}", lambda a, b: (max(a, b), a >= b)
        for name, holds in ORDERINGS.items():
            suffix = f"{name.replace('ne', 'lg')}_{t}"
            yield f"s_cmp_{suffix} A, B", f"u32 {t} {t}", lambda a, b, d, h=holds: (d, h(a, b))
            yield (
                f"s_cmpk_{suffix} A, 0xffff",
                f"u32 {t}",
                lambda a, d, h=holds, k=immediate: (d, h(a, k)),
            )
    yield "s_cmp_eq_u64 A, B", "u32 u64 u64", lambda a, b, d: (d, a == b)
    yield "s_cmp_lg_u64 A, B", "u32 u64 u64", lambda a, b, d: (d, a != b)
    for name in ("and", "or", "xor", "andn2", "orn2"):
        # D must get the old EXEC, which is B, and EXEC the result.
        body = f"s_mov_b64 exec, B; s_{name}_saveexec_b64 D, A; %s s_mov_b64 exec, -1"
        rule = BITWISE[name]
        yield body % "", "u64 u64 u64", lambda a, b, rule=rule: (b, nonzero(rule(a, b), 64)[1])
        yield (
            body % "s_mov_b64 D, exec;",
            "u64 u64 u64",
            lambda a, b, rule=rule: nonzero(rule(a, b), 64),
        )


def vector_integer_cases():
    u2, u3, u4 = "u32 u32", "u32 u32 u32", "u32 u32 u32 u32"
    yield "v_mov_b32", u2, lambda a: a
    yield "v_mov_b64", "u64 u64", lambda a: a
    yield "v_mov_b32 D, -4.0", "f32", lambda: -4.0
    yield (
        "v_accvgpr_write_b32 a3, A; v_accvgpr_mov_b32 a5, a3; v_accvgpr_read_b32 D, a5",
        u2,
        lambda a: a,
    )
    yield "v_cndmask_b32 D, A, B, vcc", u3, lambda a, b, f: b if f else a
    yield "v_cndmask_b32_e64 D, -A, |B|, vcc", "f32 f32 f32", lambda a, b, f: abs(b) if f else -a
    for name, rule in (
        ("add", operator.add),
        ("sub", operator.sub),
        ("subrev", lambda a, b: b - a),
    ):
        for t, top in (("u32", 2**32 - 1), ("u16", 2**16 - 1)):
            yield f"v_{name}_{t}", f"{t} {t} {t}", lambda a, b, r=rule: r(a, b)
            yield (
                f"v_{name}_{t} D, A, B clamp",
                f"{t} {t} {t}",
                lambda a, b, r=rule, top=top: clip(r(a, b), 0, top),
            )
        yield f"v_{name}_co_u32 D, vcc, A, B", u3, lambda a, b, r=rule: carry(r(a, b))
    for name, rule in (("add", operator.add), ("sub", operator.sub)):
        yield (
            f"v_{name}_i32 D, A, B clamp",
            "i32 i32 i32",
            lambda a, b, r=rule: clip(r(a, b), -(2**31), 2**31 - 1),
        )
        yield (
            f"v_{name}_i16 D, A, B clamp",
            "i16+ i16 i16",
            lambda a, b, r=rule: clip(r(a, b), -(2**15), 2**15 - 1),
        )
    yield "v_addc_co_u32 D, vcc, A, B, vcc", u3, lambda a, b, f: carry(a + b + f)
    yield "v_subb_co_u32 D, vcc, A, B, vcc", u3, lambda a, b, f: carry(a - b - f)
    yield "v_subbrev_co_u32 D, vcc, A, B, vcc", u3, lambda a, b, f: carry(b - a - f)
    yield "v_add3_u32", u4, lambda a, b, c: a + b + c
    yield "v_xad_u32", u4, lambda a, b, c: (a ^ b) + c
    yield "v_sad_u32", u4, lambda a, b, c: abs(a - b) + c
    yield "v_lshl_add_u32", u4, lambda a, b, c: a * 2 ** (b % 32) + c
    yield "v_lshl_add_u64 D, A, 3, B", "u64 u64 u64", lambda a, b: a * 8 + b
    yield "v_lshl_add_u64 D, A, 5, B", "u64 u64 u64", lambda a, b: a + b  # Over 4 counts as 0.
    yield "v_add_lshl_u32", u4, lambda a, b, c: (a + b) * 2 ** (c % 32)
    yield "v_mul_lo_u32", u3, lambda a, b: a * b
    yield "v_mul_lo_u16", "u16 u16 u16", lambda a, b: a * b
    for s, read in (("u", unsigned), ("i", signed)):
        t, h = f"{s}32", f"{s}16"
        yield f"v_mul_hi_{t}", f"{t} {t} {t}", lambda a, b: a * b // 2**32
        yield f"v_mul_{t}_{s}24", u3, lambda a, b, r=read: r(a, 24) * r(b, 24)
        yield f"v_mul_hi_{t}_{s}24", u3, lambda a, b, r=read: r(a, 24) * r(b, 24) // 2**32
        yield f"v_mad_{t}_{s}24", u4, lambda a, b, c, r=read: r(a, 24) * r(b, 24) + c
        yield f"v_mad_{t}_{h}", f"{t} {h} {h} {t}", lambda a, b, c: a * b + c
        yield f"v_mad_{h}", f"{h}+ {h} {h} {h}", lambda a, b, c: a * b + c
        yield f"v_mad_legacy_{h}", f"{h} {h} {h} {h}", lambda a, b, c: a * b + c
        yield (
            f"v_mad_{s}64_{t} D, vcc, A, B, C",
            f"{s}64 {t} {t} {s}64",
            lambda a, b, c: (a * b + c, a * b + c >> 64 & 1),
        )
        yield f"v_dot2_{t}_{h}", u4, lambda a, b, c, r=read: dot(a, b, 16, r) + c
        yield f"v_dot4_{t}_{s}8", u4, lambda a, b, c, r=read: dot(a, b, 8, r) + c
        yield f"v_bfe_{t}", f"{t} {t} u32 u32", lambda a, b, c, r=read: r(a >> b % 32, c % 32)
        for x, result in ((t, t), (h, h + "+")):
            yield f"v_min_{x}", f"{x} {x} {x}", lambda a, b: min(a, b)
            yield f"v_max_{x}", f"{x} {x} {x}", lambda a, b: max(a, b)
            for name, rank in (("min3", 0), ("med3", 1), ("max3", 2)):
                yield (
                    f"v_{name}_{x}",
                    f"{result} {x} {x} {x}",
                    lambda a, b, c, n=rank: sorted([a, b, c])[n],
                )
        for x in (h, t, f"{s}64"):
            for name, holds in ORDERINGS.items():
                yield (
                    f"v_cmp_{name}_{x} vcc, A, B",
                    f"u32 {x} {x}",
                    lambda a, b, d, h=holds: (d, h(a, b)),
                )
    yield (
        "v_cmpx_lt_u32 vcc, A, B; v_mov_b32 D, 7; s_mov_b64 exec, -1",
        u3,
        lambda a, b, d: (7 if a < b else d, a < b),
    )
    yield "v_dot2c_i32_i16", u3, lambda a, b, d: dot(a, b, 16, signed) + d
    yield "v_dot4c_i32_i8", u3, lambda a, b, d: dot(a, b, 8, signed) + d
    for name in ("and", "or", "xor", "xnor"):
        yield f"v_{name}_b32", u3, lambda a, b, rule=BITWISE[name]: rule(a, b)
    for n in (16, 32, 64):
        yield f"v_lshlrev_b{n}", f"u{n} u32 u{n}", lambda a, b, n=n: b * 2 ** (a % n)
        yield f"v_lshrrev_b{n}", f"u{n} u32 u{n}", lambda a, b, n=n: b // 2 ** (a % n)
        yield f"v_ashrrev_i{n}", f"i{n} u32 i{n}", lambda a, b, n=n: b // 2 ** (a % n)
    yield "v_not_b32", u2, lambda a: ~a
    yield "v_or3_b32", u4, lambda a, b, c: a | b | c
    yield "v_and_or_b32", u4, lambda a, b, c: a & b | c
    yield "v_lshl_or_b32", u4, lambda a, b, c: a * 2 ** (b % 32) | c
    yield "v_bfi_b32", u4, lambda a, b, c: c ^ (a & (b ^ c))
    yield "v_bfm_b32", u3, lambda a, b: 2 ** (a % 32) - 1 << b % 32
    yield "v_alignbit_b32", u4, lambda a, b, c: (a * 2**32 + b) // 2 ** (c % 32)
    yield "v_alignbyte_b32", u4, lambda a, b, c: (a * 2**32 + b) // 256 ** (c % 4)
    yield (
        "v_and_b32 C, 0x0f0f0f0f, C; v_perm_b32 D, A, B, C",
        u4,
        lambda a, b, c: permute(a, b, c & 0x0F0F0F0F),
    )
    yield "v_bfrev_b32", u2, lambda a: int(digits(a, 32)[::-1], 2)
    yield "v_bcnt_u32_b32", u3, lambda a, b: digits(a, 32).count("1") + b
    yield "v_ffbl_b32", u2, lambda a: digits(a, 32)[::-1].find("1")
    yield "v_ffbh_u32", u2, lambda a: digits(a, 32).find("1")
    yield "v_ffbh_i32", "i32 i32", first_unlike_sign
    yield "v_cvt_pk_u16_u32", u3, lambda a, b: pack(min(a, 65535), min(b, 65535))
    yield (
        "v_cvt_pk_i16_i32",
        "u32 i32 i32",
        lambda a, b: pack(*(clip(x, -32768, 32767) for x in (a, b))),
    )


def float_cases_of_width(n, dtype):
    t = f"f{n}"
    t2, t3, t4 = (" ".join([t] * count) for count in (2, 3, 4))
    keeping = t4.replace("f16", "f16+", 1)
    yield f"v_add_{t}", t3, lambda a, b: a + b
    yield f"v_add_{t} D, -A, |B|", t3, lambda a, b: abs(b) - a
    yield (
        f"v_add_{t} D, A, -0.5 clamp",
        t2,
        lambda a: 0.0 if np.isnan(a) else clip(a - 0.5, 0.0, 1.0),
    )
    yield f"v_mul_{t}", t3, lambda a, b: a * b
    yield f"v_fma_{t}", keeping, lambda a, b, c: fma(a, b, c, n < 64)
    yield f"v_min_{t}", t3, lambda a, b: fmin(a, b)
    yield f"v_max_{t}", t3, lambda a, b: fmax(a, b)
    for name, rule in (
        ("floor", np.floor),
        ("ceil", np.ceil),
        ("trunc", np.trunc),
        ("rndne", np.rint),
    ):
        yield f"v_{name}_{t}", t2, lambda a, rule=rule: rule(a)
    yield f"v_ceil_{t} D, 10.5", t, lambda: 11.0
    yield f"v_fract_{t}", t2, lambda a: fraction(a, dtype)
    yield f"v_ldexp_{t}", f"{t2} i{min(n, 32)}", lambda a, b: np.ldexp(a, clip(b, -9999, 9999))
    flush = flushed if n == 32 else np.float64
    yield f"v_rcp_{t}", f"{t}~ {t}", lambda a: flush(1 / flush(a))
    yield f"v_sqrt_{t}", f"{t}~ {t}", lambda a: np.sqrt(flush(a))
    yield f"v_rsq_{t}", f"{t}~ {t}", lambda a: 1 / np.sqrt(flush(a))
    yield (
        f"v_cmp_class_{t} vcc, A, B",
        f"u32 {t} u32",
        lambda a, b, d: (d, b >> float_class(a, dtype) & 1),
    )
    relations = ORDERINGS | {"lg": lambda a, b: a < b or a > b, "o": lambda a, b: a < b or a >= b}
    for name, holds in relations.items():
        if name != "ne":
            opposite = "u" if name == "o" else f"n{name}"
            yield f"v_cmp_{name}_{t} vcc, A, B", f"u32 {t2}", lambda a, b, d, h=holds: (d, h(a, b))
            yield (
                f"v_cmp_{opposite}_{t} vcc, A, B",
                f"u32 {t2}",
                lambda a, b, d, h=holds: (d, not h(a, b)),
            )
    m = min(n, 32)
    for x, low, high in ((f"i{m}", -(2 ** (m - 1)), 2 ** (m - 1) - 1), (f"u{m}", 0, 2**m - 1)):
        yield f"v_cvt_{t}_{x}", f"{t} {x}", lambda a: float(a)
        yield f"v_cvt_{x}_{t}", f"{x} {t}", lambda a, low=low, high=high: to_integer(a, low, high)
    if n != 16:
        yield f"v_fmac_{t}", t3, lambda a, b, d: fma(a, b, d, n < 64)
        yield f"v_frexp_mant_{t}", t2, lambda a: math.frexp(a)[0]
        yield f"v_frexp_exp_i32_{t}", f"i32 {t}", lambda a: math.frexp(a)[1]
    if n != 64:
        yield f"v_sub_{t}", t3, lambda a, b: a - b
        yield f"v_subrev_{t}", t3, lambda a, b: b - a
        yield f"v_min3_{t}", keeping, lambda a, b, c: fmin(a, b, c)
        yield f"v_max3_{t}", keeping, lambda a, b, c: fmax(a, b, c)
        yield f"v_med3_{t}", keeping, fmedian
        yield f"v_exp_{t}", f"{t}~ {t}", lambda a: flush(np.exp2(a))
        yield f"v_log_{t}", f"{t}~ {t}", lambda a: np.log2(flush(a))
        yield f"v_sin_{t} D, 0.125", f"{t}~", lambda: 0.5**0.5
        yield f"v_cos_{t} D, 1.375", f"{t}~", lambda: -(0.5**0.5)


def vector_float_cases():
    for n, dtype in ((16, np.float16), (32, np.float32), (64, np.float64)):
        yield from float_cases_of_width(n, dtype)
    for wide, narrow in (("f32", "f16"), ("f64", "f32")):
        yield f"v_cvt_{wide}_{narrow}", f"{wide} {narrow}", lambda a: a
        yield f"v_cvt_{narrow}_{wide}", f"{narrow} {wide}", lambda a: a
    for n in range(4):
        yield f"v_cvt_f32_ubyte{n}", "f32 u32", lambda a, n=n: float(a.to_bytes(4, "little")[n])
    yield "v_cvt_flr_i32_f32", "i32 f32", lambda a: to_integer(np.floor(a), -(2**31), 2**31 - 1)
    yield (
        "v_cvt_pkrtz_f16_f32",
        "u32 f32 f32",
        lambda a, b: pack(half_toward_zero(a), half_toward_zero(b)),
    )
    yield SATURATING + "v_cvt_f16_f32 D, A", "f16 f32", lambda a: saturated(a, np.float16)
    yield SATURATING + "v_mul_f16 D, A, B", "f16 f16 f16", lambda a, b: saturated(a * b, np.float16)
    yield "v_rcp_iflag_f32", "f32~ f32", lambda a: flushed(1 / flushed(a))
    yield "v_fmaak_f32 D, A, B, 2.5", "f32 f32 f32", lambda a, b: fma(a, b, 2.5)
    yield "v_fmamk_f32 D, A, 2.5, B", "f32 f32 f32", lambda a, b: fma(a, 2.5, b)
    yield "v_fma_legacy_f16", "f16 f16 f16 f16", fma
    yield "v_pack_b32_f16 D, A, B op_sel:[1,0,0]", "u32 u32 u32", lambda a, b: pack(a >> 16, b)
    yield "v_pack_b32_f16 D, 1.0, -A", "u32 u32", lambda a: pack(0x3C00, a ^ 0x8000)
    yield "v_dot2_f32_f16", "f32~ u32 u32 f32", half_dot
    yield "v_dot2c_f32_f16", "f32~ u32 u32", lambda a, b, d: half_dot(a, b, d)
    yield "v_fma_mix_f32 D, A, 1.0, B op_sel_hi:[1,1,0]", "f32 f16 f32", lambda a, b: fma(a, 1, b)
    mixed = "D, A, -B, C op_sel:[0,1,0] op_sel_hi:[1,1,0]"
    for name, result in (("mix_f32", "f32"), ("mixlo_f16", "f16+"), ("mixhi_f16", "f16^")):
        yield (
            f"v_fma_{name} {mixed}",
            f"{result} f16 u32 f32",
            lambda a, b, c: np.float32(fma(a, -halves(b)[1], c)),
        )


SATURATING = "v_nop; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1; "


def fp8_cases(name, dtype):
    yield f"v_cvt_f32_{name}", "f32 u32", lambda a: quarters(a, dtype)[0]
    yield f"v_cvt_f32_{name}_sdwa D, A src0_sel:BYTE_3", "f32 u32", lambda a: quarters(a, dtype)[3]
    for first, form in (0, " D, A"), (2, "_sdwa D, A src0_sel:WORD_1"):
        widen = f"v_cvt_pk_f32_{name}{form.replace('D,', 'v[6:7],')}"
        for i in range(2):
            text = f"{widen}; v_mov_b32 D, v{6 + i}"
            yield text, "f32 u32", lambda a, n=first + i: quarters(a, dtype)[n]
    for form, result in ("D, A, B", "u16+"), ("D, A, B op_sel:[0,0,1]", "u16^"):
        narrow = f"v_cvt_pk_{name}_f32 {form}"
        yield narrow, f"{result} f32 f32", lambda a, b: pair_bits(a, b, dtype)
    yield (
        f"{SATURATING}v_cvt_pk_{name}_f32 D, A, B",
        "u16+ f32 f32",
        lambda a, b: pair_bits(saturated(a, dtype), saturated(b, dtype), dtype),
    )


def selection_cases():
    """SDWA, op_sel and packed forms, whose sources and results are parts of registers."""
    u3 = "u32 u32 u32"
    add = "v_add_u32_sdwa D, sext(A), B dst_sel:%s dst_unused:UNUSED_%s"
    add += " src0_sel:BYTE_2 src1_sel:WORD_1"

    def total(a, b):
        return signed(a >> 16, 8) + (b >> 16)

    yield add % ("DWORD", "PAD"), u3, total
    yield add % ("BYTE_1", "PAD"), u3, lambda a, b: total(a, b) % 256 << 8
    yield add % ("BYTE_1", "SEXT"), u3, lambda a, b: signed(total(a, b), 8) << 8
    yield add % ("WORD_1", "PRESERVE"), u3, lambda a, b, d: pack(d, total(a, b))
    yield "v_cvt_f32_f16_sdwa D, -A src0_sel:WORD_1", "f32 u32", lambda a: -halves(a)[1]
    yield (
        "v_cmp_eq_u16_sdwa vcc, A, B src0_sel:BYTE_0 src1_sel:BYTE_3",
        u3,
        lambda a, b, d: (d, a % 256 == b >> 24),
    )
    yield (
        "v_mad_u16 D, A, B, C op_sel:[1,0,0,1]",
        "u16^ u32 u16 u16",
        lambda a, b, c: (a >> 16) * b + c,
    )
    yield "v_pk_mov_b32 D, A, B op_sel:[1,0]", "u64 u64 u64", lambda a, b: a >> 32 | b << 32
    yield (
        "v_pk_add_u16 D, A, B op_sel:[1,0] op_sel_hi:[0,0]",
        u3,
        lambda a, b: pack((a >> 16) + b, a + b),
    )
    yield "v_pk_mul_f32 D, A, 2.0 op_sel_hi:[1,0]", "f32x2 f32x2", lambda a: 2 * a
    yield "v_pk_add_f32 D, A, B neg_lo:[0,1] neg_hi:[0,1]", "f32x2 f32x2 f32x2", lambda a, b: a - b


PACKED = """mad_i16 mul_lo_u16 add_i16 sub_i16 lshlrev_b16 lshrrev_b16 ashrrev_i16 max_i16 min_i16
    mad_u16 add_u16 sub_u16 max_u16 min_u16 fma_f16 add_f16 mul_f16 min_f16 max_f16 fma_f32 mul_f32
    add_f32"""


def packed_cases(plain):
    """Each is its plain opcode on both halves."""
    for name in PACKED.split():
        text, types, rule = next(case for case in plain if case[0].split()[0] == f"v_{name}")
        pairs = [f"{t.rstrip('+').replace('u32', 'u16')}x2" for t in types.split()]
        yield text.replace("v_", "v_pk_", 1), " ".join(pairs), rule


CASES = [*scalar_cases(), *vector_integer_cases(), *vector_float_cases(), *selection_cases()]
CASES += [case for name, dtype in FP8.items() for case in fp8_cases(name, dtype)]
CASES += packed_cases(list(CASES))
