"""Compares tdkit with eager attention on every model type that can be built small.

usage: every_model.py [MODEL_TYPE ...]      Prints a line of JSON for each.
"""

import contextlib
import copy
import gc
import json
import os
import resource
import signal
import sys
import warnings
from collections.abc import Mapping

import torch
import transformers
from small_models import (
    RECIPES,
    build,
    model_classes,
    possible_images,
    possible_inputs,
    small_config,
    text,
)

import tdkit

CPU_SECONDS = 5
MEMORY = 2 << 30


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, Mapping):
        value = list(value.values())
    return [t for item in value for t in tensors_in(item)] if type(value) in (list, tuple) else []


def assert_same(ours, eager, tolerance=1e-4):
    """Compares all tensors, also at padding, to within a share of the largest element of each."""
    for got, want in zip(tensors_in(ours), tensors_in(eager), strict=True):
        ordinary = want.detach()[want.abs() < 1e8].abs()  # Some outputs hold a masked score.
        scale = max(float(ordinary.max()), 1e-3) if ordinary.numel() else 1
        torch.testing.assert_close(
            got, want, atol=tolerance * scale, rtol=tolerance, equal_nan=True
        )


def forward(inputs, **options):
    def use(model):
        result = model(**{name: x.clone() for name, x in inputs.items()}, **options)
        if options.get("output_attentions") or not isinstance(result, Mapping):
            return result
        # A few models return the weights of eager attention without being asked.
        return {name: value for name, value in result.items() if "attentions" not in name}

    return use


def generate(padding, **options):
    tokens = {"pad_token_id": 0, "decoder_start_token_id": 1, "max_new_tokens": 2}
    options = tokens | {"do_sample": False, "num_beams": 1} | options
    return lambda model: model.generate(
        **text(padding), output_logits=True, return_dict_in_generate=True, **options
    )["logits"]


def run(use, model):
    torch.manual_seed(2)
    with torch.no_grad():
        return use(model)


def returns_weights_unasked(model, inputs):
    """Such a model does not read output_attentions at all."""
    with contextlib.suppress(Exception), torch.no_grad():
        return bool(tensors_in(model(**copy.deepcopy(inputs)).attentions))
    return False


def eager_results(model):
    """Maps the name of each use that works with eager attention to the use and its result."""
    results, error = {}, ValueError("no inputs are known")
    guesses = (possible_inputs(model, padding) for padding in ("none", "left", "right"))
    for plain, left, right in zip(*map(list, guesses)):
        uses = {"unpadded": forward(plain)}
        if "attention_mask" in plain:
            uses |= {"left-padded": forward(left), "right-padded": forward(right)}
            uses["no mask"] = forward({n: x for n, x in plain.items() if n != "attention_mask"})
        if not returns_weights_unasked(model, plain):
            uses["weights"] = forward(right, output_attentions=True)
        if "input_ids" in plain and model.can_generate():
            uses |= {
                "generate": generate("none"),
                "static cache": generate("left", cache_implementation="static"),
            }
        for name, use in uses.items():
            try:
                results[name] = use, run(use, model)
            except Exception as failure:
                error = failure
                if not results:
                    break
        if results:
            return results | eager_image_features(model)
    raise error


def eager_image_features(model):
    """Text alone does not reach the vision layers of a model that has both."""
    with contextlib.suppress(Exception):
        for arguments in possible_images(model) if hasattr(model, "get_image_features") else ():

            def use(model, arguments=arguments):
                return model.get_image_features(*arguments)

            with contextlib.suppress(Exception):
                return {"images": (use, run(use, model))}
    return {}


def compare(kind, class_name, report):
    for attempt, recipe in enumerate(RECIPES):
        try:
            config = small_config(kind, recipe)
            expected = eager_results(build(config, "eager", class_name))
            break
        except Exception as error:
            if attempt == 0:
                report("not built", error)
    else:
        return
    if any(x.numel() and x.isnan().all() for x in tensors_in(expected["unpadded"][1])):
        with contextlib.suppress(ValueError):  # Eager is broken here, so sdpa is the reference.
            expected = eager_results(build(config, "sdpa", class_name))
            expected.pop("weights", None)
    report("wrong", "the process died")
    use_name = "building"
    try:
        model = build(config, "tdkit", class_name)
        calls = count_calls()
        for use_name, (use, want) in expected.items():  # noqa: B007
            assert_same(run(use, model), want)
    except Exception as error:
        is_refusal = isinstance(error, tdkit.Error) and "tdkit" in str(error)
        report("refused" if is_refusal else "wrong", f"{use_name}: {error!r}")
    else:
        report("matches" if calls else "matches without tdkit", ", ".join(expected))


def count_calls():
    calls, attend = [], transformers.AttentionInterface()["tdkit"]

    def counted(*arguments, **keywords):
        calls.append(None)
        return attend(*arguments, **keywords)

    transformers.AttentionInterface.register("tdkit", counted)
    return calls


def outcome_of(kind, class_name):
    """Compares in a child process with limits. The last thing that the child reports counts."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:

        def report(outcome, detail):
            os.write(writing, json.dumps([outcome, str(detail)[:300]]).encode() + b"\n")
            if outcome == "wrong":  # The limits were for eager, whose results are now held too.
                signal.setitimer(signal.ITIMER_PROF, 10 * CPU_SECONDS)
                resource.setrlimit(resource.RLIMIT_AS, (limit + MEMORY, limit + MEMORY))

        try:
            with open("/proc/self/statm") as sizes:
                limit = int(sizes.read().split()[0]) * resource.getpagesize() + MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit + MEMORY))
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            report("not built", "out of time")
            compare(kind, class_name, report)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as reports:
        outcome, detail = json.loads(reports.readlines()[-1])
    usage = os.wait4(child, 0)[2]
    seconds = round(usage.ru_utime + usage.ru_stime, 1)
    return {"type": kind, "outcome": outcome, "detail": detail, "seconds": seconds}


def main(kinds):
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    torch.set_num_threads(1)
    tdkit.register_transformers()
    # The children inherit the imports and the kernels that this loads.
    eager_results(build(small_config("llama"), "tdkit"))
    gc.disable()
    classes = model_classes()
    for kind in kinds or classes:
        print(json.dumps(outcome_of(kind, classes[kind])), flush=True)


if __name__ == "__main__":
    os.environ["HF_HUB_OFFLINE"] = "1"
    main(sys.argv[1:])
