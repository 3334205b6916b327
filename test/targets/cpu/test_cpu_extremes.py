"""Very large tiles and very long loops on the CPU, and the order in which it sums a dot."""

import threading

import numpy as np

import tdkit
from harness.kernels import check, dot
from harness.machine import Machine
from harness.prefill import Prefill
from numeric.test_long_kernels import DESC, TILE, loop_around

CPU = Machine("cpu")


def test_a_dot_is_summed_before_it_meets_its_accumulator():
    ones = np.ones((64, 64), np.float32)
    large = ones * 2**24  # Adding 1 to this changes nothing.
    body = dot("sum", "ones", "ones", "large", (ones, ones, large))
    check(CPU, body, {"ones": ones, "large": large}, {"sum": large + 64})


def test_a_key_block_of_2048_at_head_size_256():
    prefill = Prefill(dim=256, key_block=2048)
    q, k, v = np.random.default_rng(19).standard_normal((3, 70, 1, 256))
    out, _ = prefill.run(CPU, "descriptor", q, k, v)
    np.testing.assert_allclose(out, prefill.reference(q, k, v)[0], atol=1e-5)


def test_code_size_does_not_follow_tile_area():
    small, large = (Prefill(dim=64, key_block=64), Prefill(dim=256, key_block=2048))
    small_size, large_size = (
        len(CPU.compile(p.source("descriptor")).output) for p in (small, large)
    )
    assert large_size < 2 * small_size


def test_a_tile_of_a_megabyte_needs_no_large_stack():
    source = """
    !acc = tensor<512x512xf32>
    func.func @product(%a: !td.desc<512x16xf32>, %b: !td.desc<16x512xf32>,
                       %c: !td.desc<512x512xf32>, %depth: i32) {
      %zero = arith.constant 0 : i32
      %step = arith.constant 16 : i32
      %none = arith.constant dense<0.0> : !acc
      %sum = scf.for %k = %zero to %depth step %step iter_args(%acc = %none) -> !acc : i32 {
        %x = td.load %a[%zero, %k] : !td.desc<512x16xf32>
        %y = td.load %b[%k, %zero] : !td.desc<16x512xf32>
        %next = td.dot %x, %y, %acc : tensor<512x16xf32>, tensor<16x512xf32> -> !acc
        scf.yield %next : !acc
      }
      td.store %c[%zero, %zero], %sum : !td.desc<512x512xf32>
      return
    }"""
    generator = np.random.default_rng(20)
    a, b = (generator.integers(-3, 4, shape).astype(np.float32) for shape in [(512, 40), (40, 512)])
    c = np.zeros((512, 512), np.float32)

    def compile_and_launch():
        tdkit.compile(source).load().launch(1, *map(tdkit.Descriptor, (a, b, c)), 40)

    usual = threading.stack_size(256 << 10)
    thread = threading.Thread(target=compile_and_launch)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    np.testing.assert_array_equal(c, a @ b)


def test_every_load_of_a_long_body_loses_its_bound():
    count = 200
    loads = "".join(
        f"""%k{i} = arith.constant {i} : i32
        %at{i} = arith.addi %trip, %k{i} : i32
        %block{i} = td.load %data[%at{i}] : {DESC}
        %x{i + 1} = arith.addi %x{i}, %block{i} : {TILE}\n"""
        for i in range(count)
    )
    text = CPU.compile(loop_around(loads, count), stage="tile").text
    interior = text.split("td.interior")[0].split("scf.for")[-1]
    assert interior.count("from [%c0_i64] to [%c64_i64]") == count
