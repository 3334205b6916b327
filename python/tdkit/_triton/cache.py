"""Our entries in Triton's disk cache.

Each holds its artifact, and a damaged or foreign one is a miss, so that it is compiled again.
"""

import base64
import hashlib
import json
import threading
from pathlib import Path
from typing import Any

from triton import knobs
from triton.runtime.cache import FileCacheManager

from tdkit._triton import ARTIFACT_STAGE, NAME

# The key and the artifact of the entry that this thread is writing.
_sealed = threading.local()


def _key(metadata: dict[str, Any]) -> str:
    return base64.b32encode(bytes.fromhex(metadata["hash"])).decode().rstrip("=")


def _artifact_name(metadata_name: str) -> str:
    return f"{metadata_name.removesuffix('.json')}.{ARTIFACT_STAGE}"


def _digest(metadata: dict[str, Any], artifact: bytes) -> str:
    text = json.dumps(metadata | {"tdkit_digest": None}, default=vars, sort_keys=True)
    return hashlib.sha256(text.encode() + artifact).hexdigest()


def seal(metadata: dict[str, Any], artifact: bytes) -> None:
    """Adds a digest of the finished metadata and the artifact, for `_is_intact` to check."""
    metadata["tdkit_digest"] = _digest(metadata, artifact)
    _sealed.entry = _key(metadata), artifact


class _Checking:
    """Mixed into the cache manager that Triton would use."""

    def __init__(self, key: str, *args: Any, **options: Any) -> None:
        super().__init__(key, *args, **options)  # type: ignore[call-arg]
        self._tdkit_key = key

    def get_group(self, filename: str) -> dict[str, str] | None:
        try:
            group: dict[str, str] | None = super().get_group(filename)  # type: ignore[misc]
            return group if group and _is_intact(group, filename, self._tdkit_key) else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def put_group(self, filename: str, group: dict[str, str]) -> Any:
        """Adds our artifact under TRITON_STORE_BINARY_ONLY, which keeps only GPUs' binaries.

        Triton goes on to load the kernel from this same `group`.
        """
        key, artifact = vars(_sealed).pop("entry", (None, None))
        name = _artifact_name(filename)
        if key == self._tdkit_key and knobs.compilation.store_binary_only:
            group[name] = self.put(artifact, name)  # type: ignore[attr-defined]
        return super().put_group(filename, group)  # type: ignore[misc]


def _is_intact(group: dict[str, str], metadata_name: str, key: str) -> bool:
    metadata = json.loads(Path(group[metadata_name]).read_text())
    if _key(metadata) != key:
        return False
    artifact_name = _artifact_name(metadata_name)
    if metadata["target"]["backend"] != NAME:
        return artifact_name not in group
    artifact = group[artifact_name]
    for path in set(group.values()) - {artifact}:
        Path(path).read_text()  # Triton reads these next: let a damaged one fail here, as a miss.
    return bool(_digest(metadata, Path(artifact).read_bytes()) == metadata["tdkit_digest"])


def check_entries() -> None:
    manager = knobs.cache.manager_class or FileCacheManager
    if not issubclass(manager, _Checking):
        knobs.cache.manager_class = type(f"Checking{manager.__name__}", (_Checking, manager), {})
