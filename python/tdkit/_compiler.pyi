def compile(
    source: bytes,
    source_name: bytes,
    target: str,
    optimize: bool,
    entry: str | None,
    stage: str | None,
    settings: tuple[str, ...],
    /,
) -> tuple[bytes, str]: ...
def library_path() -> str: ...
def host_features() -> str: ...
