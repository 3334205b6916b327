"""What the compiler makes of files as people save them, and of input that it cannot take."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import tdkit
from harness.paths import CORPUS

VECTOR_ADD = (CORPUS / "vector_add" / "kernel.ttir").read_bytes()
EMPTY_KERNEL = "func.func @nothing() { return }"


def refusal(source, **options):
    with pytest.raises(tdkit.Error) as caught:
        tdkit.compile(source, **options)
    return caught.value


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + VECTOR_ADD,
        VECTOR_ADD.replace(b"\n", b"\r\n"),
        VECTOR_ADD.rstrip(),
        b'// a comment may hold " and #ttg. and ' + b"(" * 1000 + b"\n" + VECTOR_ADD,
    ],
    ids=["byte-order mark", "CRLF", "no final newline", "brackets in a comment"],
)
def test_the_way_a_file_is_saved_makes_no_difference(saved):
    assert tdkit.compile(saved, stage="td").text == tdkit.compile(VECTOR_ADD, stage="td").text


def doubling_calls(levels):
    """A few lines that inline to 2**levels barriers."""
    lines = ["func.func private @f0() {\n td.barrier\n return\n}"]
    for level in range(1, levels + 1):
        call = f"func.call @f{level - 1}() : () -> ()\n"
        kind = "" if level == levels else "private"
        lines.append(f"func.func {kind} @f{level}() {{\n{call}{call}return\n}}")
    return "\n".join(lines)


def early_returns(count):
    tests = "".join(f"cf.cond_br %c, ^end, ^b{i}\n^b{i}:\n" for i in range(count))
    return f"func.func @k(%c: i1) {{\n{tests}return\n^end:\nreturn\n}}"


REFUSALS = {
    "empty": (b"\xef\xbb\xbf\r\n", "the text is empty"),
    "only a comment": (b"// Nothing.", "no public function"),
    "cut short": (VECTOR_ADD[: len(VECTOR_ADD) // 2], "<string>:"),
    "Python": (b'"""A kernel."""\nimport triton\n', "<string>:2: this is Python"),
    "a file's name": ("kernels/add.ttir", "pass a pathlib.Path"),
    "UTF-16": (VECTOR_ADD.decode().encode("utf-16"), "UTF-16"),
    "bytecode": (b"ML\xefR\x0d", "bytecode"),
    "binary": (b"\x7fELF\x00", "binary data"),
    "ttgir": (b"\n#blocked = #ttg.blocked<{}>\n", "<string>:2: this is GPU-level Triton IR"),
    "deep brackets": (b"#a = " + b"[" * 100_000, "nest more than 256"),
    "deep types": (b"!a = " + b"tuple<" * 100_000, "nest more than 256"),
    "deep branches": (early_returns(300), "nest more than 256"),
    "array of index": (b"#a = array < index: 1>", "<string>:1: an array<...> holds i32 or i64"),
    "too large": (b" " * (65 << 20), "64 MiB"),
    "newer td": ("module attributes {td.version = 2} {}", "td.version 2 is newer"),
    "too many parameters": (
        "func.func @k(" + ", ".join(f"%a{i}: i32" for i in range(513)) + ") { return }",
        "513 argument slots",
    ),
    "unsupported op": (
        "func.func @k(%x: i32) {\n  %y = llvm.add %x, %x : i32\n  return\n}",
        "<string>:2:8: unsupported op 'llvm.add'",
    ),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_bad_input_is_refused_by_its_cause(name):
    source, message = REFUSALS[name]
    assert message in str(refusal(source))


def test_inlining_without_end_is_refused():
    assert tdkit.compile(doubling_calls(3), stage="td").text.count("td.barrier") == 8
    assert "inlining copies more than" in str(refusal(doubling_calls(40)))


def test_an_error_points_at_the_users_python_line():
    source = """
    tt.func public @k(%x: f32) {
      %y = tt.call @library(%x) : (f32) -> f32 loc("model/kernel.py":12:4)
      tt.return
    }
    tt.func private @library(%x: f32) -> f32 {
      %y = tt.elementwise_inline_asm "nop" %x : f32 -> f32 loc("triton/language/core.py":9:1)
      tt.return %y : f32
    }"""
    error = refusal(source)
    assert str(error).startswith("model/kernel.py:12:4: unsupported op 'tt.elementwise_inline_asm'")
    assert error.status == "unsupported"


def test_triton_ir_whose_shapes_do_not_fit_is_invalid():
    source = """tt.func @k() {
      %x = arith.constant dense<0.0> : tensor<4xf32>
      %y = tt.reshape %x : tensor<4xf32> -> tensor<5xf32>
      tt.return
    }"""
    error = refusal(source)
    assert str(error).startswith("<string>:3:")
    assert error.status == "invalid_argument"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "gpu"}, "unknown target 'gpu'; the targets are: cpu"),
        ({"stage": "late"}, "unknown stage 'late'; the stages are: td tile"),
        ({"entry": "other"}, "no function is named 'other'"),
        ({"settings": ["speed=11"]}, "unknown setting 'speed=11'"),
        ({"settings": ["explain"]}, "not of the form key=value"),
        ({"settings": ["explain=yes"]}, "whole number from 0 to 1, not 'yes'"),
        ({"settings": ["entry=other"]}, "unknown setting 'entry=other'"),
        ({"settings": ["block-pointers=gone"]}, "descriptors or masked, not 'gone'"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    assert message in str(refusal(EMPTY_KERNEL, **options))


@pytest.mark.parametrize("name", ["td-of-an-older-release", "td-import"])
def test_disabling_what_is_no_optimisation_only_warns(name):
    with pytest.warns(RuntimeWarning, match=f"disabling '{name}' does nothing.* td-split-loops"):
        compiled = tdkit.compile(EMPTY_KERNEL, settings=[f"disable={name}"])
    assert compiled.output == tdkit.compile(EMPTY_KERNEL).output


def test_the_entry_is_chosen_by_name():
    both = EMPTY_KERNEL + "\nfunc.func @other() { return }"
    assert "both 'nothing' and 'other' are public" in str(refusal(both))
    assert tdkit.compile(both, entry="other").load().name == "other"


def test_threads_compile_at_once_to_the_same_bytes():
    with ThreadPoolExecutor(8) as pool:
        outputs = set(pool.map(lambda _: tdkit.compile(VECTOR_ADD).output, range(16)))
    assert outputs == {tdkit.compile(VECTOR_ADD).output}


def test_td_compile_reports_malformed_ir_and_writes_nothing(tmp_path):
    kernel = tmp_path / "bad kernel.mlir"
    kernel.write_text("func.func @k() {\n  td.barrier %x\n}")
    command = ["td-compile", kernel, "--target", "cpu", "-o", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert f"{kernel}:" in run.stderr
    assert list(tmp_path.iterdir()) == [kernel]
