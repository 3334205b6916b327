"""What a suite of other people's kernels is made of, and how its answers are compared."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import torch

Call = Callable[[], Any]
"""Returns a tensor, or a sequence of them."""


def relative_norm(got: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return (got - wanted).norm() / wanted.norm()


def worst_element(got: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return (got - wanted).abs().max() / wanted.abs().max()


@dataclass
class Case:
    """The same work done by a Triton kernel on tdkit and by peers, of which the fastest counts."""

    name: str
    ours: Call
    peers: Mapping[str, Call]
    tolerance: float = 1e-2
    distance: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = relative_norm
    expected: Call | None = None
    """Gives the right answer, where the first peer does not."""
    peers_agree: bool = True
    """False where the peers only set the pace, and compute something else."""
    bystanders: dict[str, Call] = field(default_factory=dict)
    """Timed and shown, but not raced."""
    restore: Callable[[], object] = lambda: None
    """Runs, untimed, before each call: some kernels overwrite their inputs."""
    counted: bool = True
    goal: float = 0
    """The speed-up that this case should reach, where that is above its suite's floor."""

    def answer(self, call: Call) -> list[torch.Tensor]:
        self.restore()
        result = call()
        tensors = [result] if torch.is_tensor(result) else result
        return [x.detach().to(torch.float64, copy=True).flatten() for x in tensors]

    def error(self, got: list[torch.Tensor], wanted: list[torch.Tensor]) -> float:
        distances = [self.distance(*pair) for pair in zip(got, wanted, strict=True)]
        return float(torch.stack(distances).max())  # Python's max could drop a NaN.


Group = Callable[[], Iterator[Case]]
"""Cases that share their inputs, which are made only when the group is run."""


@dataclass
class Suite:
    title: str
    groups: Mapping[str, Group]
    mean_goal: float
    floor: float

    def choose(self, choices: Sequence[str]) -> dict[str, list[str]]:
        """For each group that a "GROUP[:TEXT]" names, the texts that pick its cases."""
        chosen: dict[str, list[str]] = {}
        for group in self.groups:
            for pattern, _, text in (choice.partition(":") for choice in choices):
                if fnmatchcase(group, pattern):
                    chosen.setdefault(group, []).append(text)
        return chosen
