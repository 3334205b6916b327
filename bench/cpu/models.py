"""Whole models under `backend="tdkit"`, against the default backend of torch.compile.

They run in a process of their own that starts with empty caches, so that first calls count too.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from method import CPUS, OURS, Contender, Outcome, Race, measure

TITLE = "Two-layer models, against the default backend"
COLUMNS = ["Case", "tdkit, ms", "Default, ms", "Speed-up (spread)", "First call, s", "Default's"]
DEFAULT = "inductor"

# The name, the function of small_models.py, the tokens and the dtype.
CASES = [
    ("Llama,", "llama", 512, torch.float32),
    ("Llama, one token after", "llama_decode", 512, torch.float32),
    ("BERT,", "bert", 512, torch.float32),
    ("ViT,", "vit", 196, torch.float32),
    ("Whisper's encoder,", "whisper", 1500, torch.float32),
    ("Llama,", "llama", 4096, torch.float32),
    ("BERT,", "bert", 4096, torch.float32),
    ("Llama,", "llama", 512, torch.bfloat16),
    ("BERT,", "bert", 512, torch.bfloat16),
]


def results(rounds: int) -> Iterator[dict[str, Any]]:
    caches = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TDKIT_CACHE_DIR", "TMPDIR")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, str(rounds)]
        environment = os.environ | dict.fromkeys(caches, folder)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
            assert child.stdout
            yield from map(json.loads, child.stdout)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)


def cells(result: dict[str, Any]) -> list[str]:
    ratios = Outcome(result["name"], 0, result["seconds"]).speedups(DEFAULT)
    return [
        result["name"],
        *(f"{1e3 * statistics.median(result['seconds'][each]):.2f}" for each in (OURS, DEFAULT)),
        f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})",
        *(f"{result['first_call'][each]:.1f}" for each in (OURS, DEFAULT)),
    ]


def race(name: str, workload: Any, tolerance: float, rounds: int) -> dict[str, Any]:
    """We go first, and so pay for whatever PyTorch loads once for both."""
    torch.compiler.reset()
    contenders, first_call = {}, {}
    for backend in OURS, DEFAULT:
        began = time.perf_counter()
        compiled = torch.compile(workload.function, backend=backend, dynamic=False, fullgraph=True)
        contenders[backend] = Contender(partial(compiled, *workload.inputs))
        contenders[backend].run()
        first_call[backend] = time.perf_counter() - began
    outcome = measure(Race(name, contenders, tolerance=tolerance), rounds)
    return {"name": name, "seconds": outcome.seconds, "first_call": first_call}


def main(rounds: int) -> None:
    import small_models

    torch.set_num_threads(len(CPUS))
    torch.set_grad_enabled(False)
    for model, function, tokens, dtype in CASES:
        is_wide = dtype == torch.float32
        name = f"{model} {tokens} tokens, {'f32' if is_wide else 'bf16'}"
        workload = getattr(small_models, function)(tokens, dtype)
        print(json.dumps(race(name, workload, 1e-4 if is_wide else 5e-2, rounds)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
