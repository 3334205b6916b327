"""Makes a damaged entry in Triton's disk cache a miss, so that it is compiled and written again."""

import hashlib
import json
from pathlib import Path

from triton import knobs
from triton.runtime.cache import FileCacheManager

from tdkit._triton import ARTIFACT_STAGE, NAME


class _Checking:
    """Mixed into the cache manager that Triton would use."""

    def get_group(self, filename: str) -> dict[str, str] | None:
        try:
            group: dict[str, str] | None = super().get_group(filename)  # type: ignore[misc]
            return group if group and _is_intact(group, filename) else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None


def _is_intact(group: dict[str, str], metadata_name: str) -> bool:
    metadata = json.loads(Path(group[metadata_name]).read_text())
    if metadata["target"]["backend"] != NAME:
        return True
    artifact = group[f"{metadata_name.removesuffix('.json')}.{ARTIFACT_STAGE}"]
    for path in set(group.values()) - {artifact}:
        Path(path).read_text()  # As Triton is about to.
    return bool(hashlib.sha256(Path(artifact).read_bytes()).hexdigest() == metadata["tdkit_digest"])


def check_entries() -> None:
    manager = knobs.cache.manager_class or FileCacheManager
    if not issubclass(manager, _Checking):
        knobs.cache.manager_class = type(f"Checking{manager.__name__}", (_Checking, manager), {})
