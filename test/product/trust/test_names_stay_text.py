"""No name, location or folder is ever taken for code, a flag, a format or a path."""

import json
import os
import subprocess

import numpy as np
import pytest

import tdkit

TARGETS = ["cpu", "gfx942", "ascend910b"]

# Each would end a string, a comment, a line or a command somewhere, if it were not escaped.
AWKWARD = "é\"\\*/ %s%n??/\n#error broke out\r$(touch x);`touch x`'<<<../a@b\\"
NAMES = [
    AWKWARD,
    "llvm.trap",
    "td_kernel_main",
    "main",
    "-o",
    "\x01x",
    "_DYNAMIC",
    ".Lx",
    "k" * 5000,
]


def quoted(text):
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


def kernel(name, label):
    """Stores 7 in 16 elements, and asserts that %n is not 0."""
    place = f"loc({quoted(label)}:3:1)"
    return f"""
    func.func @{quoted(name)}(%out: !td.ptr<f32> {{td.name = {quoted(label)}}}, %n: i32) {{
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i64
      %c16 = arith.constant 16 : i32
      %seven = arith.constant dense<7.0> : tensor<16xf32> {place}
      %desc = td.make_desc %out, [%c16], [%c1] : !td.desc<16xf32> {place}
      td.store %desc[%c0], %seven : !td.desc<16xf32> {place}
      %holds = arith.cmpi ne, %n, %c0 : i32 {place}
      td.assert %holds, {quoted(label)} : i1 {place}
      return
    }}"""


def open_device(target, **options):
    return tdkit.Device(target, simulate=target != "cpu", **options)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", NAMES, ids=lambda name: ascii(name[:14]))
def test_a_kernel_runs_under_any_name(name, target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    artifact = tdkit.compile(kernel(name, AWKWARD), target=target).output
    out = np.zeros(16, np.float32)
    traced = {} if target == "gfx942" else {"trace": tmp_path / "trace.json"}
    with open_device(target, **traced) as device:
        loaded = tdkit.Kernel(artifact, device)
        assert loaded.name == name
        loaded[1](out, 1)
    assert (out == 7).all()
    assert os.listdir(tmp_path) == ["trace.json"] * len(traced)
    for trace in traced.values():
        assert json.loads(trace.read_text())


@pytest.mark.parametrize("target", TARGETS)
def test_a_failure_quotes_its_place_and_message_as_they_are(target):
    loaded = tdkit.compile(kernel("k", AWKWARD), target=target).load(simulate=target != "cpu")
    with pytest.raises(tdkit.Error) as caught:
        loaded[1](np.zeros(16, np.float32), 0)
    assert str(caught.value).startswith(f"{AWKWARD}:3: ")
    assert str(caught.value).endswith(AWKWARD)


def test_emitted_cxx_keeps_each_name_on_its_line():
    def lines(label):
        return tdkit.compile(
            kernel(label, label), target="ascend910b", stage="pto"
        ).text.splitlines()

    assert len(lines(AWKWARD)) == len(lines("plain"))
    assert not [line for line in lines(AWKWARD) if "#error" in line or line.endswith("??/")]


@pytest.mark.parametrize("target", TARGETS)
def test_tools_work_in_a_folder_of_any_name(target, tmp_path):
    folder = tmp_path / ("-" + AWKWARD.replace("/", ""))
    folder.mkdir()
    source = folder / "noyau d'été.mlir"
    source.write_text(kernel("k", "k.py"))
    command = ["td-run", "--kernel", source, "--grid", "1", "--arg", "random:16", "--arg", "1"]
    command += ["--out", folder / "out", "--target", target, *["--simulate"] * (target != "cpu")]
    # Clang, which the other tests use for its speed, takes a % in TMPDIR for a pattern.
    environment = os.environ | {"TMPDIR": str(folder), "TDKIT_CXX": "c++"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [(np.load(path) == 7).all() for path in (folder / "out").iterdir()] == [True]
    assert sorted(path.name for path in folder.iterdir()) == [source.name, "out"]
    assert list(tmp_path.iterdir()) == [folder]


def test_a_parameter_s_name_is_no_path(tmp_path):
    (tmp_path / "k.mlir").write_text(kernel("k", "../escaped"))
    command = ["td-run", "--kernel", "k.mlir", "--grid", "1", "--arg", "random:16", "--arg", "1"]
    done = subprocess.run([*command, "--out", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert "cannot be empty or hold a slash" in done.stderr
    assert os.listdir(tmp_path) == ["k.mlir"]


def test_names_in_latin_1_work_on_the_command_line(tmp_path):
    source = kernel("k", "NAME").replace(quoted("NAME"), r'"\E9t\E9"')
    (tmp_path / "k.mlir").write_text(source)
    given = os.fsdecode(b"entr\xe9e.npy")
    np.save(tmp_path / given, np.zeros(16, np.float32))
    command = ["td-run", "--kernel", "k.mlir", "--grid", "1", "--arg", given, "--arg", "1"]
    subprocess.run([*command, "--out", "out"], cwd=tmp_path, capture_output=True, check=True)
    assert (np.load(tmp_path / "out" / os.fsdecode(b"\xe9t\xe9.npy")) == 7).all()
