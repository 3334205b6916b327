"""td-run and td-compile on the command line: good files in every spelling, and bad ones."""

import json
import os
import subprocess

import numpy as np
import pytest

# y[i] = x[i + shift] * scale for i < 12, with no bounds.
KERNEL = """
tt.func public @scale(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %shift: i32, %scale: f32) {
  %index = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
  %four = arith.constant 4 : i32
  %program = tt.get_program_id x : i32
  %start = arith.muli %program, %four : i32
  %x0 = tt.addptr %x, %start : !tt.ptr<f32>, i32
  %x1 = tt.addptr %x0, %shift : !tt.ptr<f32>, i32
  %y0 = tt.addptr %y, %start : !tt.ptr<f32>, i32
  %x2 = tt.splat %x1 : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
  %y1 = tt.splat %y0 : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
  %from = tt.addptr %x2, %index : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
  %to = tt.addptr %y1, %index : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
  %values = tt.load %from : tensor<4x!tt.ptr<f32>>
  %factor = tt.splat %scale : f32 -> tensor<4xf32>
  %scaled = arith.mulf %values, %factor : tensor<4xf32>
  tt.store %to, %scaled : tensor<4x!tt.ptr<f32>>
  tt.return
}
"""
X = np.arange(12, dtype=np.float32).reshape(2, 3, 2)


def run(*command, status=0, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout if status == 0 else result.stderr


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "scale.tdk"
    run("td-compile", "-", "-o", path, input=KERNEL)
    return path


class Case:
    def __init__(self, folder, artifact):
        self.folder, self.path, self.artifact = folder, folder / "case.json", artifact
        folder.mkdir()
        (folder / "kernel.ttir").write_text(KERNEL)
        np.save(folder / "x.npy", X)
        np.save(folder / "expected.npy", X * 2)
        self.x = {"dtype": "f32", "shape": X.shape, "file": "x.npy"}
        self.y = {**self.x, "output": True, "expected": "expected.npy"}
        self.args = [
            {"kind": "pointer", "tensor": "x"},
            {"kind": "pointer", "tensor": "y"},
            {"kind": "scalar", "type": "i32", "value": 0},
            {"kind": "scalar", "type": "f32", "value": 2},
        ]
        self.json = {"grid": [3], "args": self.args, "tensors": {"x": self.x, "y": self.y}}

    def run(self, *flags, status=0, text=None):
        self.path.write_bytes(text or json.dumps(self.json).encode())
        return run("td-run", self.path, "--kernel", self.artifact, *flags, status=status)


@pytest.fixture
def case(tmp_path, artifact):
    return Case(tmp_path / "données d'été", artifact)


def test_a_case_passes_and_writes_its_tensors(case):
    out = case.folder / "new" / "out"
    assert "passed on cpu" in case.run("--out", out)
    assert sorted(os.listdir(out)) == ["x.npy", "y.npy"]
    np.testing.assert_array_equal(np.load(out / "y.npy"), X * 2, strict=True)
    assert "passed on cpu" in run("td-run", "case.json", "-O0", cwd=case.folder)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("order", "CF")
def test_npy_files_as_people_save_them(case, version, dtype, order):
    with open(case.folder / "x.npy", "wb") as file:
        np.lib.format.write_array(file, X.astype(dtype, order=order), version)
    assert "passed" in case.run()


def test_a_case_file_as_windows_saves_it(case):
    text = json.dumps(case.json, indent=2).replace("\n", "\r\n")
    assert "passed" in case.run(text=text.encode("utf-8-sig"))
    assert "UTF-16" in case.run(text=text.encode("utf-16"), status=1)
    assert "case.json:3:" in case.run(text=b'{\n"grid": [1],\n"args" [', status=1)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (b" ", "the file is empty"),
        (b'// Mine\n{"grid": [1]}', "no comments"),
        (b'{"grid": [1]  # One\n}', "no comments"),
        (b'{"grid": [1],}', "remove the comma"),
        (b'{"grid": [1,]}', "remove the comma"),
    ],
)
def test_what_json_lacks_is_named(case, text, hint):
    assert hint in case.run(text=text, status=1)


def test_whole_numbers_may_have_a_point(case):
    case.json["grid"], case.x["shape"], case.args[2]["value"] = [3.0], [2.0, 3.0, 2.0], 0.0
    assert "passed" in case.run()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a .npy file"),
        (lambda data: data[:9], "ends inside its header"),
        (lambda data: data[:-1], "holds 47 bytes of data, but its shape needs 48"),
        (lambda data: data[:6] + b"\x09" + data[7:], "version, 9,"),
        (lambda data: data.replace(b"<f4", b"<c8"), "'<c8' is not supported"),
        (lambda data: data.replace(b"<f4", b"<i4"), "holds i32[2, 3, 2], not f32[2, 3, 2]"),
        (lambda data: data.replace(b"(2, 3,", b"(3, 2,"), "holds f32[3, 2, 2], not f32[2, 3, 2]"),
        (lambda data: data.replace(b"(2, 3,", b"(2,-3,"), "negative or too large"),
        (lambda data: data.replace(b"2), }", b"2,, }"), "shape is malformed"),
    ],
)
def test_a_damaged_npy_file_is_named(case, damage, message):
    path = case.folder / "x.npy"
    path.write_bytes(damage(path.read_bytes()))
    error = case.run(status=1)
    assert message in error
    assert "x.npy" in error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case.x.update(file="gone.npy"), "gone.npy: No such file"),
        (lambda case: case.x.update(dtype="float"), "tensor 'x': \"dtype\" must be a type"),
        (lambda case: case.x.update(shape=[2**40, 2**40]), "negative or too large"),
        (lambda case: case.x.update(random=True), "needs one of"),
        (lambda case: case.y.update(output=False), '"output" is not true'),
        (lambda case: case.json.update(version=2), "has version 2"),
        (lambda case: case.json.update(grid=[1.5]), '"grid" must be a list'),
        (lambda case: case.json["tensors"].update({"../x": case.x}), "hold a slash"),
        (lambda case: case.args.pop(), "takes 4 arguments, got 3"),
        (lambda case: case.args[0].update(tensor="z"), "argument 0: there is no tensor 'z'"),
        (lambda case: case.args[0].update(kind="descriptor"), "expected a pointer, got a desc"),
        (lambda case: case.args[2].update(type="i64"), "of kernel 'scale': expected i32, got i64"),
        (lambda case: case.args[2].update(value=0.5), "must be an integer"),
        (lambda case: case.args[2].update(value=2**32), "does not fit i32"),
        (lambda case: case.args[3].update(value="two"), "must be a number"),
        (lambda case: case.args[3].update(value="infer"), "must be a number"),
        (lambda case: case.args[3].update(value=float("nan")), 'write "nan", in quotes'),
        (lambda case: case.args[3].update(value=float("inf")), 'write "inf", in quotes'),
        (lambda case: case.args[3].update(value=-float("inf")), '"-inf", in quotes'),
        (lambda case: case.args[2].update(value=2.0**53, type="i64"), "must be an integer"),
        (lambda case: case.args[2].pop("kind"), '"kind" must be a string; it is missing'),
        (lambda case: case.json.update(version="1"), 'must be a number; it is "1"'),
        (lambda case: case.y.update(expect=case.y.pop("expected")), 'unknown field "expect"'),
        (lambda case: case.args[0].update(offset=4), "the fields are: name kind tensor"),
    ],
)
def test_a_wrong_case_is_explained_and_writes_nothing(case, change, message):
    change(case)
    assert message in case.run("--out", case.folder / "out", status=1)
    assert not (case.folder / "out").exists()


def test_a_tensor_of_the_wrong_type_is_refused(case):
    case.json["tensors"]["x"] = {"dtype": "f16", "shape": [24], "random": True}
    assert "expected f32 elements, got f16" in case.run(status=1)


def test_results_are_held_to_the_tolerance(case):
    case.args[3]["value"] = 2.01
    assert "y: 11 of 12 elements differ; the first, [0, 0, 1]" in case.run(status=1)
    case.y["rtol"] = 0.01
    assert "passed" in case.run()
    case.json["sentinel"] = 4
    assert "1 of 12 elements differ; the first, [0, 1, 0]" in case.run(status=1)
    case.args[3]["value"], case.y["atol"] = "nan", 1e30
    assert "12 of 12 elements differ" in case.run(status=1)


def test_a_mismatch_shows_values_that_differ_only_in_their_last_digit(case):
    (case.folder / "nothing.mlir").write_text("func.func @f(%y: !td.ptr<i64>) { return }")
    np.save(case.folder / "expected.npy", np.array([2**62 + 1]))
    np.save(case.folder / "x.npy", np.array([2**62]))
    case.artifact = case.folder / "nothing.mlir"
    case.json |= {"args": case.args[1:2], "tensors": {"y": case.y | {"dtype": "i64", "shape": [1]}}}
    assert f"is {2**62}, not {2**62 + 1}" in case.run(status=1)


def test_a_changed_input_fails(case):
    case.json["tensors"]["y"] = case.x
    assert "y: this input was changed: [0, 0, 1] was 1 and is 2" in case.run(status=1)


@pytest.mark.parametrize("shift", [1, -1])
def test_a_stray_read_at_either_end_fails(case, shift):
    del case.y["expected"]
    case.args[2]["value"] = shift
    error = case.run(status=1)
    assert "stray access at byte" in error
    assert "of tensor 'x', which has 48 bytes" in error


def test_a_stray_write_short_of_the_guard_page_fails(case):
    case.json["tensors"]["y"] = {"dtype": "f32", "shape": [11], "random": True, "output": True}
    assert "stray write at byte 44 of tensor 'y'" in case.run(status=1)


def test_arguments_on_the_command_line(artifact, tmp_path):
    command = ["td-run", "--kernel", artifact, "--grid", "3,1", "--arg", "random:3x4"]
    assert "for the 4 parameters of scale(" in run(*command, status=1)
    command += ["--arg=values:" + ",".join("0" * 12), "--arg", 0, "--arg", -0.5]
    assert "time: median" in run(*command, "--out", tmp_path, "--time")
    x, y = sorted(map(np.load, tmp_path.iterdir()), key=np.ndim, reverse=True)
    assert x.shape == (3, 4)
    assert len(np.unique(x)) == 12
    assert np.abs(x).max() <= 1
    np.testing.assert_array_equal(y, x.ravel() * -0.5)


def test_a_trace_has_each_launch_and_program(case):
    case.run("--trace", case.folder / "trace.json", "--threads", 2)
    spans = [e["args"] for e in json.loads((case.folder / "trace.json").read_text()) if "dur" in e]
    assert spans.count({"grid": [3, 1, 1]}) == 2
    assert sorted(span["program"][0] for span in spans if "program" in span) == [0, 0, 1, 1, 2, 2]


def test_a_damaged_artifact_is_never_run(case):
    damaged = case.folder / "damaged.tdk"
    damaged.write_bytes(case.artifact.read_bytes()[:-100])
    assert "damaged.tdk: the artifact is damaged" in case.run("--kernel", damaged, status=1)


@pytest.mark.parametrize("flag", ["-O0", "--set=check=1", "--disable=td-split-loops", "--explain"])
def test_flags_of_the_compiler_are_not_ignored_for_an_artifact(case, flag):
    assert "is already compiled" in case.run(flag, status=1)


def test_a_warning_is_shown_without_being_asked_for(case):
    case.path.write_text(json.dumps(case.json))
    command = ["td-run", case.path, "--disable", "td-gone"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr.startswith("td-run: warning: disabling 'td-gone' does nothing")


def test_a_failed_compile_leaves_the_old_output(tmp_path):
    output = tmp_path / "kernel.tdk"
    output.write_text("old")
    assert "-:1:" in run("td-compile", "-", "-o", output, input="nonsense", status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert "cannot write" in run("td-compile", "-", "-o", tmp_path / "a/b", input=KERNEL, status=1)
    assert "No space" in run("td-compile", "-", "-o", "/dev/full", input=KERNEL, status=1)


def test_emit_prints_a_stage():
    text = run("td-compile", "-", "--emit", "td", input=KERNEL)
    assert "{td.version = 1 : i32} {\n  func.func @scale" in text


def test_emit_stops_after_a_pass():
    assert "tt.load" in run("td-compile", "-", "--emit", "td-inline", input=KERNEL)
    assert "tile.write" in run("td-compile", "-", "--emit", "td-cpu-widen-floats", input=KERNEL)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("td-run", "name a case file"),
        ("td-run a.json b.json", "expected one file"),
        ("td-run a.json --fast", "unknown flag '--fast'"),
        ("td-run a.json --target tpu", "unknown target 'tpu'"),
        ("td-run a.json --threads 0", "needs a positive integer"),
        ("td-run a.json --out", "--out needs a value"),
        ("td-run a.json --grid 1", "states its own grid"),
        ("td-compile k.ttir", "give -o, --emit or --explain"),
        ("td-compile k.ttir --emit hsaco", "target cpu has no stage 'hsaco'"),
        ("td-compile k.ttir --emit td-amd-legalize", "target cpu has no stage 'td-amd-legalize'"),
    ],
)
def test_bad_usage(command, message):
    assert message in run(*command.split(), status=2)


@pytest.mark.parametrize("tool", ["td-run", "td-compile"])
def test_help(tool):
    assert "--target NAME" in run(tool, "--help")
