"""What a signature says about the use of memory, and what the Python package makes of that."""

import json

import numpy as np
import pytest

import tdkit
from harness.paths import CORPUS, ROOT

FRAME = """
func.func private @write_to(%p: !td.ptr<i32>, %n: i32) {
  td.scatter %p, %n : !td.ptr<i32>
  return
}
func.func @k(%a: !td.ptr<i32>, %b: !td.ptr<i32>, %d: !td.desc<4xi32>, %e: !td.desc<4xi32>,
             %n: i32, %on: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %unit = arith.constant 1 : i64
  %ones = arith.constant dense<1> : tensor<4xi32>
  BODY
  return
}"""
P, D, PP = "!td.ptr<i32>", "!td.desc<4xi32>", "!td.ptr<!td.ptr<i32>>"
LETTERS = {"none": "-", "read": "r", "write": "w", "read_write": "x"}

# The accesses of a, b, d and e, then the stray one. An x is both.
CASES = {
    "nothing": ("", "---- -"),
    "copy": (f"%x = td.gather %a : {P}  td.scatter %b, %x : {P}", "rw-- -"),
    "blocks": (f"%x = td.load %d[%n] : {D}  td.store %e[%n], %x : {D}", "--rw -"),
    "in place": (f"%x = td.load %d[%n] : {D}  td.store %d[%c0], %x : {D}", "--x- -"),
    "loaded offset": (
        f"%i = td.gather %a : {P}  %p = td.add_ptr %b, %i : {P}, i32  td.scatter %p, %n : {P}",
        "rw-- -",
    ),
    "select": (f"%p = arith.select %on, %a, %b : {P}  td.scatter %p, %n : {P}", "ww-- -"),
    "branch": (
        f"""%t = scf.if %on -> {D} {{ scf.yield %d : {D} }} else {{ scf.yield %e : {D} }}
        td.store %t[%n], %ones : {D}""",
        "--ww -",
    ),
    "swapped in a loop": (
        f"""%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %b)
            -> ({P}, {P}) : i32 {{
          td.scatter %p, %i : {P}
          scf.yield %q, %p : {P}, {P}
        }}""",
        "ww-- -",
    ),
    "while": (
        f"""%r = scf.while (%p = %a) : ({P}) -> {P} {{
          %x = td.gather %p : {P}
          %more = arith.cmpi ne, %x, %c0 : i32
          scf.condition(%more) %p : {P}
        }} do {{
        ^bb0(%q: {P}):
          scf.yield %b : {P}
        }}
        td.scatter %r, %n : {P}""",
        "xx-- -",
    ),
    "call": (f"func.call @write_to(%b, %n) : ({P}, i32) -> ()", "-w-- -"),
    "atomics": (
        f"""%x = td.atomic add relaxed %a, %n : {P}  %y = td.atomic_cas relaxed %b, %n, %x : {P}
        td.store %d[%n], %ones {{combine = "add"}} : {D}""",
        "xxx- -",
    ),
    "descriptor made inside": (
        f"%t = td.make_desc %b, [%n], [%unit] : {D}  td.store %t[%c0], %ones : {D}",
        "-w-- -",
    ),
    "bitcast": (
        f"""%p = td.ptr_cast %a : {P} -> !td.ptr<i64>  td.scatter %p, %unit : !td.ptr<i64>""",
        "w--- -",
    ),
    "through an integer": (
        f"""%i = td.ptr_cast %a : {P} -> i64  %four = arith.constant 4 : i64
        %j = arith.addi %i, %four : i64  %p = td.ptr_cast %j : i64 -> {P}
        td.scatter %p, %n : {P}""",
        "w--- w",
    ),
    "distance between two": (
        f"""%i = td.ptr_cast %a : {P} -> i64  %j = td.ptr_cast %b : {P} -> i64
        %bytes = arith.subi %j, %i : i64  %four = arith.constant 4 : i64
        %far = arith.divsi %bytes, %four : i64  %p = td.add_ptr %a, %far : {P}, i64
        td.scatter %p, %n : {P}""",
        "ww-- -",
    ),
    "distance to a loaded address": (
        f"""%t = td.ptr_cast %b : {P} -> !td.ptr<i64>  %j = td.gather %t : !td.ptr<i64>
        %i = td.ptr_cast %a : {P} -> i64
        %bytes = arith.subi %j, %i : i64  %four = arith.constant 4 : i64
        %far = arith.divsi %bytes, %four : i64  %p = td.add_ptr %a, %far : {P}, i64
        td.scatter %p, %n : {P}""",
        "wr-- w",
    ),
    "tested address": (
        f"""%i = td.ptr_cast %a : {P} -> i64  %odd = arith.cmpi eq, %i, %unit : i64
        %p = td.add_ptr %b, %n : {P}, i32  %q = arith.select %odd, %p, %b : {P}
        td.scatter %q, %n : {P}""",
        "-w-- -",
    ),
    "table of pointers": (
        f"%t = td.ptr_cast %a : {P} -> {PP}  %p = td.gather %t : {PP}  td.scatter %p, %n : {P}",
        "r--- w",
    ),
    "address stored and loaded": (
        f"""%t = td.ptr_cast %a : {P} -> {PP}  td.scatter %t, %b : {PP}  td.barrier
        %p = td.gather %t {{volatile}} : {PP}  td.scatter %p, %n : {P}""",
        "xw-- w",
    ),
    "address in a reduction": (
        f"""%i = td.ptr_cast %b : {P} -> i64  %all = td.splat %i : tensor<4xi64>
        %j = td.reduce %all axis 0 : tensor<4xi64> -> i64 {{
        ^bb0(%x: i64, %y: i64):
          %most = arith.maxsi %x, %y : i64
          td.yield %most : i64
        }}
        %p = td.ptr_cast %j : i64 -> {P}  %v = td.gather %p : {P}  td.scatter %a, %v : {P}""",
        "wr-- r",
    ),
    "outside a descriptor": (
        f"td.store %d[%n], %ones {{unchecked_upper = array<i32: 0>}} : {D}",
        "--w- w",
    ),
}


def letters(kernel):
    memory = (each for each in kernel.parameters if each.kind != "scalar")
    return "".join(LETTERS[each.access] for each in memory) + " " + LETTERS[kernel.stray_access]


@pytest.mark.parametrize("options", [{}, {"optimize": False, "settings": ["check=1"]}], ids=str)
@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_accesses(body, expected, options):
    assert letters(tdkit.compile(FRAME.replace("BODY", body), **options).load()) == expected


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*/case.json")), ids=lambda p: p.parent.name)
def test_a_corpus_kernel_writes_exactly_its_outputs(path):
    case = json.loads(path.read_text())
    kernel = tdkit.compile(path.with_name("kernel.ttir")).load()
    for arg, parameter in zip(case["args"], kernel.parameters, strict=True):
        is_output = "tensor" in arg and case["tensors"][arg["tensor"]].get("output", False)
        assert (parameter.kind, "write" in parameter.access) == (arg["kind"], is_output)
    assert kernel.stray_access == "none"


@pytest.mark.parametrize(("version", "expected"), [("v1", "xx -"), ("v2", "rw -")])
def test_a_stored_artifact(version, expected):
    artifact = (ROOT / "test/product/embedding/formats" / version / "gfx942.tdk").read_bytes()
    with tdkit.Device("gfx942", simulate=True) as device:
        kernel = tdkit.Kernel(artifact, device)
    assert letters(kernel) == expected
    assert kernel.parameters[2] == ("count", "scalar", "i32", "none")


def test_the_report_shows_them():
    report = tdkit.compile(FRAME.replace("BODY", CASES["copy"][0]), settings=["explain=1"]).report
    assert "memory: arg0 read, arg1 written, arg2 untouched, arg3 untouched, all else un" in report


@pytest.mark.parametrize(("name", "copies"), [("copy", 1), ("through an integer", 4)])
def test_only_what_may_be_written_is_copied_back(name, copies):
    kernel = tdkit.compile(FRAME.replace("BODY", CASES[name][0]), target="ascend910b")
    kernel = kernel.load(simulate=True)
    a, b, d, e = (np.full(4, value, "i4") for value in range(1, 5))
    before = kernel.device.counters()["host_waits"]
    kernel[1](a, b, tdkit.Descriptor(d), tdkit.Descriptor(e), 9, True)
    assert (a[1], b[0]) == ((1, 1) if name == "copy" else (9, 2))
    # Each buffer is also copied in and freed, and the launch waits.
    assert kernel.device.counters()["host_waits"] - before == copies + 4 + 4 + 1
