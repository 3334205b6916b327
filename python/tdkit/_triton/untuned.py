"""`triton.autotune` while a graph records.

Its trial launches would be recorded too, each of them many times. Nor can they be run instead, as
the launches that produce their inputs have not.
"""

import copy
import functools
import warnings
from typing import Any

from tdkit import _graph


class _NotTuned(Exception):
    """Carries the configurations that the autotuner was about to time."""


@functools.cache
def tune_nothing_in_graphs() -> None:
    """Has the autotuner record its first usable configuration, and not keep that as the best."""
    from triton.runtime.autotuner import Autotuner

    prune, run = Autotuner.prune_configs, Autotuner.run

    @functools.wraps(prune)
    def prune_or_leave(self: Any, *args: Any, **kwargs: Any) -> Any:
        configs = prune(self, *args, **kwargs)
        if _graph.current() and configs:
            raise _NotTuned(*configs)
        return configs

    @functools.wraps(run)
    def run_tuned_or_not(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return run(self, *args, **kwargs)
        except _NotTuned as left:
            configs = left.args
        if len(configs) > 1:
            advice = "launch it once outside the graph, with the same sizes, to tune it"
            warnings.warn(
                f"'{self.base_fn.__name__}' is recorded untuned: {advice}", RuntimeWarning, 3
            )
        return _run_first_usable(self, configs, args, kwargs)

    Autotuner.prune_configs, Autotuner.run = prune_or_leave, run_tuned_or_not


def _run_first_usable(tuner: Any, configs: Any, args: Any, kwargs: Any) -> Any:
    from triton.runtime.errors import OutOfResources

    with_one = copy.copy(tuner)
    for config in configs:
        with_one.configs = [config]
        tuner.best_config = config  # Triton sets it to the latest launch's, and callers read it.
        try:
            return with_one.run(*args, **kwargs)
        except OutOfResources:
            if config is configs[-1]:
                raise
    return None
