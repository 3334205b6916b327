"""lit's configuration. `lit test/lit` uses the tools in build/, or in $TDKIT_BUILD_DIR."""

import os
import shutil
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parents[2]
build = Path(os.environ.get("TDKIT_BUILD_DIR", root / "build")).resolve()
llvm_tools = Path(shutil.which("FileCheck-22") or "/usr/lib/llvm-22/bin/FileCheck").resolve().parent

config.name = "tdkit"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(root / "test" / "lit")
config.test_exec_root = str(build / "test" / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(llvm_tools), os.environ["PATH"]]
)
config.substitutions.append(("%corpus", str(root / "test" / "corpus")))
