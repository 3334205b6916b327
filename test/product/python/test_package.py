"""The package as pip installs it, beside a stock Triton."""

import hashlib
import importlib.util
import os
import re
import signal
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from test_inductor_workers import PRELUDE

from harness.paths import BUILD, CORPUS, ROOT

pytestmark = pytest.mark.triton

TRITON = Path(importlib.util.find_spec("triton").origin).parent


class Environment:
    """A virtual environment that sees the test's packages, but neither the build nor the source."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder, symlinks=True)
        (self.packages,) = folder.glob("lib/python*/site-packages")
        (self.packages / "outer.pth").write_text(
            "\n".join([str(TRITON.parent), *site.getsitepackages()])
        )

    def python(self, *args, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        result = subprocess.run(
            [self.folder / "bin" / "python", *map(str, args)],
            env={**inherited, "TRITON_CACHE_DIR": str(self.folder / "cache"), **variables},
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def install(self, *args):
        self.python("-m", "pip", "install", "--no-deps", "--no-build-isolation", *args)

    def install_this_build(self):
        """What a wheel holds, without compiling it all again."""
        self.install(
            "--config-settings=wheel.cmake=false", "--config-settings=wheel.platlib=true", ROOT
        )
        command = ["cmake", "--install", BUILD, "--component", "python", "--prefix", self.packages]
        subprocess.run(command, check=True, capture_output=True)

    def run_readme_example(self):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        (self.folder / "example.py").write_text(next(b for b in blocks if "activate" in b))
        self.python("example.py")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("with tdkit"))
    environment.install_this_build()
    return environment


def test_the_readme_example_runs_from_any_folder(installed):
    installed.run_readme_example()


def test_torch_compile_finds_the_backend_by_its_entry_point(installed):
    script = """
from importlib.metadata import entry_points
print(*(each.value for each in entry_points(group="torch_dynamo_backends", name="tdkit")))
"""
    assert installed.python("-c", script) == "tdkit._backend:compile_graph\n"


def test_the_wheel_and_the_library_have_one_version(installed):
    check = "import importlib.metadata as m, tdkit; print(m.version('tdkit') == tdkit.__version__)"
    assert installed.python("-c", check) == "True\n"


@pytest.mark.parametrize("tool", ["td-compile", "td-run", "td-tune"])
def test_pip_installs_the_tools(installed, tool):
    command = [installed.folder / "bin" / tool, "--no-such-flag"]
    result = subprocess.run(command, capture_output=True, text=True, env={})
    assert result.returncode == 2
    assert result.stderr.startswith(tool)


def test_an_installed_tool_ends_quietly_when_its_reader_has_gone(installed):
    reader, writer = os.pipe()
    os.close(reader)
    command = [installed.folder / "bin/td-compile", CORPUS / "vector_add/kernel.ttir", "--emit=td"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env={})
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize("first", ["triton", "tdkit", "tdkit._triton.driver"])
def test_installed_but_not_chosen_it_leaves_the_other_driver_active(installed, first):
    script = f"""
import {first}, sys, triton
from triton.backends import Backend, backends

class Other:
    is_active = staticmethod(lambda: True)

for name in backends.keys() - {{"tdkit"}}:  # Asking the GPU drivers would import PyTorch.
    del backends[name]
backends["other"] = Backend(None, Other)
print(sorted(backends), type(triton.runtime.driver.active).__name__)
print(triton.knobs.cache.manager_class, "tdkit._compiler" in sys.modules)
assert not any("tdkit" in repr(finder) for finder in sys.meta_path)
"""
    assert installed.python("-c", script) == "['other', 'tdkit'] Other\nNone False\n"


def test_the_environment_can_choose_it(installed):
    script = """
import triton
for name in triton.backends.backends.keys() - {"tdkit", "cpu"}:
    del triton.backends.backends[name]
print("cpu" in triton.backends.backends, triton.runtime.driver.active.get_current_target().arch)
"""
    assert installed.python("-c", script, TRITON_DEFAULT_BACKEND="tdkit") == "True cpu\n"


@pytest.mark.slow
@pytest.mark.parametrize(("choose", "default"), [("tdkit.activate()", ""), ("", "tdkit")])
def test_inductor_s_workers_use_the_installed_package(installed, tmp_path, choose, default):
    script = tmp_path / "script.py"
    script.write_text(f"{PRELUDE}\nstart_workers()\n{choose}\nrun()")
    caches = dict.fromkeys(("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"), str(tmp_path))
    assert installed.python(script, TRITON_DEFAULT_BACKEND=default, **caches) == "cpu cold\n"


@pytest.mark.slow
def test_installed_but_not_chosen_it_is_hidden_from_inductor_and_its_workers(installed, tmp_path):
    script = f"""{PRELUDE}
from torch._inductor import async_compile
from torch.utils._triton import has_triton_cpu_backend

start_workers()
in_worker = async_compile.AsyncCompile.process_pool().submit(has_triton_cpu_backend).result()
print(has_triton_cpu_backend(), in_worker, async_compile._worker_compile_triton.__module__)
"""
    (tmp_path / "script.py").write_text(script)
    printed = installed.python(tmp_path / "script.py", TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
    assert printed == "False False torch._inductor.runtime.compile_tasks\n"


@pytest.mark.parametrize("version", ["3.5.1", "4.0.0"])
def test_an_unsupported_triton_is_told_the_supported_ones(monkeypatch, version):
    import tdkit

    monkeypatch.setattr("triton.__version__", version)
    with pytest.raises(tdkit.Error, match=rf"Triton 3\.6 to 3\.9, but this is Triton {version}"):
        tdkit.activate()


def test_a_missing_triton_is_named(monkeypatch):
    import tdkit

    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(tdkit.Error, match="not installed"):
        tdkit.activate()


def test_installing_and_uninstalling_leaves_triton_alone(tmp_path):
    def triton_files():
        files = (path for path in TRITON.rglob("*.py"))
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}

    before = triton_files()
    environment = Environment(tmp_path)
    backends = "import triton.backends as b; print('tdkit' in b.backends, 'nvidia' in b.backends)"
    environment.install_this_build()
    assert environment.python("-c", backends) == "True True\n"
    assert not (environment.packages / "triton").exists()
    environment.python("-m", "pip", "uninstall", "--yes", "tdkit")
    assert environment.python("-c", backends) == "False True\n"
    assert triton_files() == before


@pytest.mark.slow
def test_install_from_a_git_url(tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"git+{ROOT.as_uri()}")
    environment.run_readme_example()
