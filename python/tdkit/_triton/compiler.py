"""Takes Triton's IR before any GPU pass, and compiles it to an artifact."""

import dataclasses
import hashlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from triton.backends.compiler import BaseBackend, GPUTarget

import tdkit
from tdkit._compile import fingerprint
from tdkit._device import TARGETS
from tdkit._triton import ARTIFACT_STAGE, NAME, tuning


@dataclasses.dataclass
class Options:
    """Triton's front end reads these. It takes any attribute as a valid launch option."""

    arch: str
    warp_size: int
    tdkit_settings: tuple[str, ...] = ()
    tdkit_tuning: tuple[str, ...] = ()
    """The settings that come from launch options such as `num_warps`."""
    tdkit_optimize: bool = True
    num_warps: int = 4
    num_stages: int = 2
    enable_fp_fusion: bool = True
    launch_cooperative_grid: bool = False
    debug: bool = False
    sanitize_overflow: bool = True
    ir_override: str | None = None
    backend_name: str = NAME
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4nv", "fp8e5", "fp8e4b8", "fp8e5b16")
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: tuple[str, ...] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


class Backend(BaseBackend):  # type: ignore[misc]
    binary_ext = ARTIFACT_STAGE

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == NAME)

    def hash(self) -> str:
        from tdkit._triton import libdevice

        return f"{fingerprint()}-{libdevice.fingerprint()}-{self.target.backend}-{self.target.arch}"

    def driver(self) -> Any:
        """The driver whose settings apply, if any."""
        from triton.runtime import driver

        return driver._active

    def parse_options(self, given: dict[str, Any]) -> Options:
        from tdkit._triton import cache

        cache.check_entries()  # Triton opens its cache next.
        given = {key: value for key, value in given.items() if value is not None}
        # An option that the target ignores keeps its default, so that it makes no new cache entry.
        fields = Options.__dataclass_fields__.keys() - tuning.OPTIONS
        followed = tuning.followed(self.target.arch, given)
        known = {key: given[key] for key in given.keys() & fields}
        known |= {key: followed[key][1] for key in followed.keys() & {"num_warps", "num_stages"}}
        options = Options(**known | {"arch": self.target.arch, "warp_size": self.target.warp_size})
        if "arch" not in given:  # With it, these are options that we have parsed before.
            options.tdkit_settings = _settings_for(options, self.driver())
            options.tdkit_tuning = tuple(f"{key}={value}" for key, value in followed.values())
        vars(options).update({key: given.get(key) for key in tuning.FOREIGN_OPTIONS})
        vars(options)["num_ctas"] = given.get("num_ctas", 1)
        vars(options)["cluster_dims"] = given.get("cluster_dims", (1, 1, 1))
        return options

    def add_stages(self, stages: dict[str, Any], options: Options, language: Any = None) -> None:
        if getattr(language, "name", "TRITON") != "TRITON":
            raise tdkit.Error("tdkit compiles Triton kernels, not Gluon ones", "unsupported")
        stages["ttir"] = lambda module, metadata: _simplify(module)
        stages[ARTIFACT_STAGE] = lambda module, metadata: _compile(module, metadata, options)

    def load_dialects(self, context: object) -> None:
        """Triton's own are enough."""

    def get_module_map(self) -> dict[str, ModuleType]:
        from tdkit._triton import libdevice

        return dict.fromkeys(libdevice.REPLACES, libdevice)

    def get_codegen_implementation(self, options: Options) -> dict[str, Callable[..., Any]]:
        return {"min_dot_size": lambda lhs, rhs: (1, 1, 1)}

    def pack_metadata(self, metadata: Any) -> tuple[()]:
        return ()


# Triton refuses to be imported beside a backend that lacks a method, which a later Triton may add.
Backend.__abstractmethods__ = frozenset()


def _settings_for(options: Options, driver: Any) -> tuple[str, ...]:
    target = TARGETS.get(options.arch, TARGETS["cpu"])  # The compiler refuses a wrong name.
    settings: list[str] = []
    if not options.enable_fp_fusion and target.contracts:
        settings.append("contract=0")
    if options.arch == "cpu":
        settings += getattr(driver, "tdkit_settings", ())
    own = options.tdkit_settings
    return (*settings, *([own] if isinstance(own, str) else own))


def _simplify(module: Any) -> Any:
    """Only these passes: Triton's others would turn descriptors into pointers."""
    from triton._C.libtriton import ir, passes

    manager = ir.pass_manager(module.context)
    manager.enable_debug()
    passes.common.add_inliner(manager)
    passes.common.add_canonicalizer(manager)
    passes.common.add_cse(manager)
    passes.common.add_symbol_dce(manager)
    manager.run(module, "simplify")
    return module


def compile_ir(text: str, options: Options) -> tdkit.Compilation:
    from tdkit._triton.errors import UnsupportedKernel

    try:
        return tdkit.compile(
            text,
            target=options.arch,
            optimize=options.tdkit_optimize,
            settings=(*options.tdkit_tuning, *options.tdkit_settings),
        )
    except tdkit.Error as error:
        if options.tdkit_tuning:  # They were chosen for another compiler: too few warps, say.
            return compile_ir(text, dataclasses.replace(options, tdkit_tuning=()))
        if error.status == "unsupported":
            raise UnsupportedKernel(str(error)) from None
        raise


def _compile(module: Any, metadata: dict[str, Any], options: Options) -> bytes:
    from tdkit._triton import cache

    compilation = compile_ir(str(module), options)
    metadata.update(
        target=GPUTarget(NAME, options.arch, options.warp_size),  # Whatever name was asked for.
        name=module.get_entry_func_name(),
        shared=1,  # Nominal, but programs divide by it to estimate occupancy.
        tdkit_report=compilation.report,
    )
    cache.seal(metadata, compilation.output)
    return compilation.output
