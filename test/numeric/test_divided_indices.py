"""Integer division by run-time numbers, and addresses and asserts that come from it."""

import numpy as np
import pytest

import tdkit

DIVIDE = """
!d = !td.desc<64xTYPE>
func.func @divide(%x: !d, %y: !d, %out: !d) {
  %zero = arith.constant 0 : i32
  %a = td.load %x[%zero] : !d
  %b = td.load %y[%zero] : !d
  %c = arith.DIVISION %a, %b : tensor<64xTYPE>
  td.store %out[%zero], %c : !d
  return
}"""


@pytest.mark.sampled(5, "ascend910b")
@pytest.mark.parametrize("division", ["divsi", "divui", "remsi", "remui"])
@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_quotients_are_exact_next_to_a_multiple(machine, bits, division):
    """The first 32 pairs are below 2^31, and the others use every bit."""
    rng, is_signed = np.random.default_rng(bits), division.endswith("si")
    dtype = np.dtype(f"{'i' if is_signed else 'u'}{bits // 8}")
    pairs = []
    for top in [min(np.iinfo(dtype).max, 2**31 - 1)] * 32 + [np.iinfo(dtype).max] * 32:
        y = max(top >> int(rng.integers(0, bits)), 1)
        signs = rng.choice([-1, 1], 2).tolist() if is_signed and len(pairs) >= 32 else (1, 1)
        pairs.append((signs[0] * (top // y * y - int(rng.integers(0, 2))), signs[1] * y))
    quotients = [abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1) for x, y in pairs]
    remainders = [x - q * y for (x, y), q in zip(pairs, quotients)]
    x, y = (np.array(numbers, dtype).view(f"i{bits // 8}") for numbers in zip(*pairs))
    out = np.zeros_like(x)
    source = DIVIDE.replace("TYPE", f"i{bits}").replace("DIVISION", division)
    machine.run(source, 1, *map(tdkit.Descriptor, (x, y, out)))
    assert out.view(dtype).tolist() == (quotients if "div" in division else remainders)


EMBED = """
!i = tensor<1024xi32>
func.func @embed(%ids: !td.ptr<i32>, %table: !td.ptr<f32>, %out: !td.desc<1024xf32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %rows = arith.constant dense<9> : !i
  %i = td.range : !i
  %width = td.splat %n : !i
  %token = arith.divsi %i, %width : !i
  %column = arith.remsi %i, %width : !i
  %all_ids = td.splat %ids : tensor<1024x!td.ptr<i32>>
  %at = td.add_ptr %all_ids, %token : tensor<1024x!td.ptr<i32>>, !i
  %id = td.gather %at : tensor<1024x!td.ptr<i32>>
  %is_valid = arith.cmpi ult, %id, %rows : !i
  td.assert %is_valid, "no such row" : tensor<1024xi1>
  %start = arith.muli %id, %width : !i
  %offset = arith.addi %start, %column : !i
  %tables = td.splat %table : tensor<1024x!td.ptr<f32>>
  %p = td.add_ptr %tables, %offset : tensor<1024x!td.ptr<f32>>, !i
  %x = td.gather %p : tensor<1024x!td.ptr<f32>>
  td.store %out[%zero], %x : !td.desc<1024xf32>
  return
}"""


@pytest.mark.parametrize("width", [1, 7, 64, 100, 256, 1000])
@pytest.mark.parametrize("in_place", [False, True])
def test_an_embedding(machine, width, in_place):
    ids = np.random.default_rng(width).integers(0, 9, -(-1024 // width), np.int32)
    table = np.arange(max(9 * width, 965), dtype=np.float32)
    want = table[: 9 * width].reshape(9, width)[ids].ravel()[:965]
    out = table if in_place else np.zeros_like(table)
    launch = machine.load(EMBED)[1]
    if in_place and machine.is_simulated:  # There only a barrier orders two parameters.
        launch = machine.load(EMBED.replace("td.store", "td.barrier\n  td.store"))[1]
    launch(ids, table, tdkit.Descriptor(out[:965]), width)
    np.testing.assert_array_equal(out[:965], want)


@pytest.mark.parametrize("bad", [0, 5, 10])
def test_an_assert_sees_the_index_of_every_run(machine, bad):
    ids = np.where(np.arange(11) == bad, 9, 0).astype(np.int32)
    table, out = np.zeros(1000, np.float32), np.zeros(1024, np.float32)
    with pytest.raises(tdkit.Error, match="no such row"):
        machine.load(EMBED)[1](ids, table, tdkit.Descriptor(out), 100)
