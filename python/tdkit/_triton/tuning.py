"""Launch options that only tune code, and what each target makes of them."""

import functools
from collections.abc import Mapping
from typing import Any

from tdkit._device import TARGETS

# Those that mean something to other backends only. Kernels pass them freely.
FOREIGN_OPTIONS = (
    "allow_flush_denorm",
    "clc",
    "cluster_dims",
    "enable_reflect_ftz",
    "extern_libs",
    "fpsan_homomorphic_casts",
    "instrumentation_mode",
    "kpack",
    "launch_pdl",
    "llvm_fn_attrs",
    "matrix_instr_nonkdim",
    "maxnreg",
    "min_shared_mem",
    "num_ctas",
    "ptx_options",
    "ptx_version",
    "sched4reg",
    "schedule_hint",
    "waves_per_eu",
    "wgp_cu_mode",
)
OPTIONS = frozenset(("num_warps", "num_stages", *FOREIGN_OPTIONS))


def followed(target: str, given: Mapping[str, Any]) -> dict[str, tuple[str, int]]:
    """For each given option that `target` follows, its setting and the nearest allowed value."""
    row = TARGETS.get(target, TARGETS["cpu"])  # The compiler refuses a wrong name.
    found = {}
    for rule in (row.launch_options or "").split():
        option, setting, most = rule.replace(":", "=").split("=")
        if given.get(option):
            found[option] = setting, min(max(int(given[option]), 1), int(most))
    return found


@functools.cache
def skip_equal_configurations() -> None:
    """Has `triton.autotune` try only the first of those that are the same to our target.

    GPU libraries list each tile with many counts of warps and stages. Triton asks a backend nothing
    about them, so this wraps the autotuner's own pruning. Other backends see no change.
    """
    from triton.runtime import autotuner, driver

    from tdkit._triton.driver import Driver

    prune = autotuner.Autotuner.prune_configs

    @functools.wraps(prune)
    def prune_configs(self: Any, *args: Any, **kwargs: Any) -> Any:
        configs, active = prune(self, *args, **kwargs), driver.active
        if not isinstance(active, Driver):
            return configs
        distinct, seen = [], []  # A list, since a kernel's constants need not be hashable.
        for config in configs:
            if (meaning := _meaning(config, active.target, self.arg_names)) not in seen:
                seen.append(meaning)
                distinct.append(config)
        return distinct

    autotuner.Autotuner.prune_configs = prune_configs


def _meaning(config: Any, target: str, parameters: list[str]) -> tuple[Any, ...]:
    given = config.all_kwargs()
    # A kernel may take `num_stages`, say, as a parameter too.
    kept = {key: given[key] for key in given if key in parameters or key not in OPTIONS}
    return kept, followed(target, given), config.pre_hook
