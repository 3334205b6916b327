"""docs/limits.md: beyond a limit comes a quick refusal, and below it a compilation that ends.

Each runs in a process with capped memory and processor time, so a runaway fails its test.
"""

import json
import subprocess

import pytest

from harness.paths import CORPUS

TARGETS = ["cpu", "gfx942", "ascend910b"]
CAPS = ["prlimit", f"--as={2 << 30}", "--cpu=20", "--core=0"]


def capped(*command, text=None):
    return subprocess.run([*CAPS, *command], input=text, capture_output=True, text=True)


def compile_capped(source, target="cpu"):
    return capped("td-compile", "-", "--target", target, "-o", "/dev/null", text=source)


def assert_refused(done, message):
    assert done.returncode == 1, done.stderr[:2000]
    assert message in done.stderr


def aliases(sign, first, step, count):
    """Each alias is made of the one before it."""
    lines = [f"{sign}a{i + 1} = {step.replace('@', f'{sign}a{i}')}\n" for i in range(count)]
    return f"{sign}a0 = {first}\n{''.join(lines)}"


def copy(*shape, tiles=1):
    """Loads `tiles` blocks, and stores them in the opposite order so that all are alive at once."""
    desc = f"!td.desc<{'x'.join(map(str, shape))}xf32>"
    places = [", ".join([f"%c{i}"] * len(shape)) for i in range(tiles)]
    lines = [f"%c{i} = arith.constant {i} : i32" for i in range(tiles)]
    lines += [f"%v{i} = td.load %d[{places[i]}] : {desc}" for i in range(tiles)]
    lines += [f"td.store %d[{places[-1 - i]}], %v{i} : {desc}" for i in range(tiles)]
    return "\n".join([f"func.func @k(%d: {desc}) {{", *lines, "return }"])


def repeated(op, count):
    """`count` times the line `op`, in which @ stands for its number."""
    head = "func.func @k(%d: !td.desc<1x8xi32>, %n: i32) {"
    return "\n".join([
        "!line = tensor<8xi32>", "!tile = tensor<8x8xi32>", head,
        "%line = td.range : !line", "%tile = td.splat %n : !tile",
        *(op.replace("@", str(i)) for i in range(count)), "return }",
    ])  # fmt: skip


LARGE_OPS = {
    "row loads": "%x@ = td.load_rows %d[%line, %n] : !td.desc<1x8xi32>, !line -> !tile",
    "row stores": "td.store_rows %d[%line, %n], %tile : !td.desc<1x8xi32>, !line, !tile",
    "histograms": "%x@ = td.histogram %line : !line -> !line",
    "takes": "%x@ = td.take %line[%line] axis 0 : !line, !line -> !line",
}


def nested_loops(depth):
    """Each level reads a block that its own counter may take out of bounds."""
    line = "tensor<16xf32>"
    opening = "".join(
        f"""scf.for %i{i} = %c0 to %n step %c16 : i32 {{
            %v{i} = td.load %d[%i{i}] : !td.desc<16xf32>
            %s{i + 1} = arith.addf %s{i}, %v{i} : {line}\n"""
        for i in range(depth)
    )
    return f"""func.func @k(%d: !td.desc<16xf32>, %n: i32) {{
      %c0 = arith.constant 0 : i32
      %c16 = arith.constant 16 : i32
      %s0 = arith.constant dense<0.0> : {line}
      {opening} td.store %d[%c0], %s{depth} : !td.desc<16xf32> {"}" * depth}
      return }}"""


def offsets_chain(op, count):
    """Each offset uses the last twice: an analysis that forgets takes 2**count steps."""
    ints, pointers = "tensor<16xi32>", "tensor<16x!td.ptr<i32>>"
    steps = "".join(f"%x{i + 1} = {op} %x{i}, %x{i} : {ints}\n" for i in range(count))
    return f"""func.func @k(%p: !td.ptr<i32>, %n: i32) {{
      %range = td.range : {ints}
      %ns = td.splat %n : {ints}
      %x0 = arith.addi %range, %ns : {ints}
      {steps}
      %mask = arith.cmpi slt, %x{count}, %ns : {ints}
      %base = td.splat %p : {pointers}
      %at = td.add_ptr %base, %x{count} : {pointers}, {ints}
      td.scatter %at, %range, %mask : {pointers}
      return }}"""


def nested_branches(depth):
    opening = "".join(
        f"""%k{i} = arith.constant {i} : i32
            %at{i} = arith.xori %n, %k{i} : i32
            %c{i} = arith.cmpi slt, %at{i}, %m : i32
            scf.if %c{i} {{
            %v{i} = td.load %d[%at{i}] : !td.desc<16xf32>\n"""
        for i in range(depth)
    )
    return f"""func.func @k(%d: !td.desc<16xf32>, %n: i32, %m: i32) {{
      {opening} td.store %d[%n], %v{depth - 1} : !td.desc<16xf32> {"}" * depth}
      return }}"""


def powers(side, count):
    """Each is one op of the kernel, but hundreds for each element of a thread on gfx942."""
    tile, desc = f"tensor<{side}x{side}xf32>", f"!td.desc<{side}x{side}xf32>"
    steps = "".join(f"%x{i + 1} = math.powf %x{i}, %x0 : {tile}\n" for i in range(count))
    return f"""func.func @k(%d: {desc}, %at: i32) {{
      %x0 = td.load %d[%at, %at] : {desc}
      {steps} td.store %d[%at, %at], %x{count} : {desc}
      return }}"""


def reduced_cube(side, depth):
    """All its masked loads come before their first use, unless LLVM schedules them."""
    cube, square = f"{side}x{depth}x{side}xi8", f"{side}x{side}xi8"
    return f"""func.func @k(%p: !td.ptr<i8>, %out: !td.desc<{square}>, %at: i32,
                             %r: i64, %s: i64, %t: i64) {{
      %in = td.make_desc %p, [%at, %at, %at], [%r, %s, %t] : !td.desc<{cube}>
      %x = td.load %in[%at, %at, %at] : !td.desc<{cube}>
      %least = td.reduce %x axis 1 : tensor<{cube}> -> tensor<{square}> {{
      ^bb0(%a: i8, %b: i8):
        %c = arith.minsi %a, %b : i8
        td.yield %c : i8
      }}
      td.store %out[%at, %at], %least : !td.desc<{square}>
      return }}"""


def calls(depth, each, leaf="td.barrier"):
    lines = [f"func.func private @f0() {{\n {leaf}\n return }}"]
    for level in range(1, depth + 1):
        body = f"func.call @f{level - 1}() : () -> ()\n" * each
        lines.append(f"func.func {'private' * (level < depth)} @f{level}() {{\n{body}return }}")
    return "\n".join(lines)


def carrying(count):
    types = ", ".join(["i32"] * count)
    results = ", ".join(f"%r{i}" for i in range(count))
    yielding = f"{{ scf.yield {', '.join(['%x'] * count)} : {types} }}"
    return f"""func.func @k(%c: i1, %x: i32) {{
      {results} = scf.if %c -> ({types}) {yielding} else {yielding}
      return }}"""


def located(alias):
    return f"func.func @k(%x: i32) {{\n %y = llvm.add %x, %x : i32 loc({alias})\n return }}"


def with_tensor(kind):
    return f"func.func @k() {{\n %x = arith.constant dense<0> : {kind}\n return }}"


BEYOND = {
    "regions": (nested_loops(300), "nest more than 256"),
    "loops": (nested_loops(65), "loops nest more than 64"),
    "a chain of type aliases": (
        aliases("!", "i32", "tuple<@>", 200_000) + "func.func @k(%x: !a200000) { return }",
        "nest more than 256",
    ),
    "type aliases that double": (
        aliases("!", "i32", "tuple<@, @>", 60) + "func.func @k(%x: !a60) { return }",
        "aliases expand to more than 16 MiB",
    ),
    "locations that double": (
        aliases("#", "loc(unknown)", "loc(callsite(@ at @))", 60) + located("#a60"),
        "aliases expand to more than 16 MiB",
    ),
    "a chain of signs": (f"#a = affine_map<(i) -> ({'- ' * 2_000_000}i)>", "affine"),
    "a result number": (
        "func.func @k(%x: i32) {\n %y = arith.addi %x#4000000000, %x : i32\n return }",
        ":2: an op has at most 1024 results",
    ),
    "digits": (f"#a = {'9' * 3_000_000} : i64", "longer than 4096 characters"),
    "call depth": (calls(300, 1), "calls nest more than 256"),
    "call count": (calls(40, 2), "inlining copies more than"),
    "ops": (calls(10, 2, "td.barrier\n" * 65), "more than 65536 ops"),
    "large ops": (copy(16, tiles=2049), "more than 4096 accesses"),
    **{name: (repeated(op, 4097), "more than 4096 accesses") for name, op in LARGE_OPS.items()},
    "carried values": (carrying(1025), "carries at most 1024 values"),
    "tile size": (copy(2048, 2049), "at most 4194304 elements"),
    "tile size that overflows": (with_tensor(f"tensor<{2**32}x{2**32}xi8>"), "4194304 elements"),
    "tensor rank": (with_tensor(f"tensor<{'1x' * 25}i8>"), "1 to 24 axes"),
    "descriptor rank": (copy(1, 1, 1, 1, 1, 1), "5"),
    "scratch": (copy(2048, 2048, tiles=70), "scratch memory a thread; the limit is 1073741824"),
}


@pytest.mark.parametrize("name", BEYOND)
def test_ir_beyond_a_limit_is_refused(name):
    source, message = BEYOND[name]
    assert_refused(compile_capped(source), message)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (powers(256, 2000), "more than 131072 ops"),
        (powers(256, 8), "more than 131072 ops"),
        (copy(256, 256, tiles=9), "more than 2048 values at once"),
    ],
    ids=["ops", "ops of functions", "values"],
)
def test_a_thread_too_large_for_gfx942_is_refused(source, message):
    assert_refused(compile_capped(source, "gfx942"), message)


# The CPU compiles all of these. A device may refuse one at its line.
WITHIN = {
    "the largest tile": copy(2048, 2048),
    "the longest tile": copy(1 << 22),
    "many loads before their use": reduced_cube(64, 32),
    "many functions in one block": powers(128, 6),
    "nested loops": nested_loops(64),
    "nested branches": nested_branches(250),
    "sums of sums": offsets_chain("arith.addi", 200),
    "products of products": offsets_chain("arith.muli", 200),
    "deep calls": calls(250, 1),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", WITHIN)
def test_ir_within_the_limits_ends(name, target):
    done = compile_capped(WITHIN[name], target)
    if target == "cpu" or done.returncode == 0:
        assert done.returncode == 0, done.stderr[:2000]
    else:
        assert_refused(done, "td-compile: -:")
        assert "a fault in tdkit" not in done.stderr


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(100 << 30)
    assert_refused(capped("td-compile", tmp_path / "huge", "-o", "/dev/null"), "the limit of")
    assert_refused(capped("td-run", tmp_path / "huge"), "the limit of")


def test_an_endless_file_is_refused():
    assert_refused(capped("td-compile", "/dev/zero", "-o", "/dev/null"), "the limit of")


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("[" * 1_000_000, "depth"),
        ({"dtype": "f32", "shape": [2**40, 2**40], "random": True}, "too large"),
        ({"dtype": "f32", "shape": [2**36], "random": True}, "out of memory"),
        ({"dtype": "f32", "shape": [2**36], "values": [1]}, "a flat list of 68719476736 numbers"),
        ({"dtype": "f32", "shape": [1] * 9, "random": True}, "at most 8"),
    ],
    ids=["nesting", "bytes", "memory", "values", "rank"],
)
def test_a_case_beyond_a_limit_is_refused(tmp_path, case, message):
    if isinstance(case, dict):
        case = json.dumps({"grid": [1], "args": [], "tensors": {"x": case}})
    (tmp_path / "case.json").write_text(case)
    kernel = CORPUS / "vector_add" / "kernel.ttir"
    assert_refused(capped("td-run", tmp_path / "case.json", "--kernel", kernel), message)
