"""A Transformers model gives the results of its eager attention, or is refused."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
import transformers
from every_model import assert_same, forward, generate, run
from small_models import TOKENS, build, images, small_config, text
from torch.utils._python_dispatch import TorchDispatchMode
from transformers.masking_utils import create_causal_mask

import tdkit
from harness.paths import ROOT

PADDINGS = "none", "left", "right"


@pytest.fixture(autouse=True)
def _registered():
    tdkit.register_transformers()


def attend(*arguments, **keywords):
    return transformers.AttentionInterface()["tdkit"](*arguments, **keywords)


def assert_matches_eager(kind, *uses, **settings):
    config = small_config(kind, **settings)
    ours, eager = build(config, "tdkit"), build(config, "eager")
    for use in uses:
        assert_same(run(use, ours), run(use, eager))


def decoder_inputs(kind):
    return {"decoder_input_ids": text()["input_ids"]} if kind == "t5" else {}


class Calls(TorchDispatchMode):
    """Records the arguments of our kernel, and the shapes of all other results."""

    def __init__(self):
        super().__init__()
        self.attention, self.shapes = [], set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        if op.name() == "tdkit::attention":
            self.attention.append(dict(zip((a.name for a in op._schema.arguments), args)))
        elif isinstance(result, torch.Tensor) and result.untyped_storage().nbytes() > 8:
            self.shapes.add(tuple(result.shape))
        return result


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("llama", id="plain"),
        pytest.param("bloom", id="attention of its own"),
        pytest.param("git", id="layers from a table, of which only some call us"),
        pytest.param("splinter", id="layers that do not say whether they are causal"),
        pytest.param("doge", id="adds to the mask"),
        pytest.param("gemma2", id="soft cap and window"),
        pytest.param("gpt_oss", id="a sink for each head"),
        pytest.param("inkling2", id="a sink for each query"),
        pytest.param("t5", id="position bias and cross attention"),
        pytest.param("deepseek_v32", id="sparse, with indices"),
    ],
)
def test_logits_also_at_padding(kind):
    assert_matches_eager(kind, *(forward(text(side) | decoder_inputs(kind)) for side in PADDINGS))


@pytest.mark.parametrize("kind", ["llama", "gemma2", "bloom"])
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generation(kind, cache):
    assert_matches_eager(kind, *(generate(side, cache_implementation=cache) for side in PADDINGS))


def test_several_tokens_after_a_cache():
    def use(model):
        tokens = text()["input_ids"]
        cache = transformers.DynamicCache()
        return [model(part, cache=cache).logits for part in tokens.split([9, 4, 1], 1)]

    assert_matches_eager("llama", use)


def test_a_layer_that_wrongly_calls_itself_causal():
    config = small_config("bridgetower")
    use = forward(text() | {"pixel_values": images(config)})
    assert_same(*(run(use, build(config, name)) for name in ("tdkit", "eager")))


def test_a_model_that_takes_its_mask_for_booleans():
    config = small_config("nemotron_asr_streaming_encoder")
    use = forward({"input_features": torch.randn(2, 64, config.num_mel_bins)})
    assert_same(*(run(use, build(config, name)) for name in ("tdkit", "sdpa")))


def test_a_causal_layer_called_alone_needs_no_mask():
    x = torch.randn(2, TOKENS, 64)
    rotation = torch.randn(2, 2, TOKENS, 32)
    models = (build(small_config("llama"), name).model for name in ("tdkit", "sdpa"))
    assert_same(*(model.layers[0](x, position_embeddings=rotation) for model in models))


def test_packed_sequences():
    positions = torch.cat([torch.arange(5), torch.arange(TOKENS - 5)])[None]
    starts = torch.tensor([0, 5, TOKENS])
    packing = {"position_ids": positions, "cu_seq_lens_q": starts, "cu_seq_lens_k": starts}
    tokens = text()["input_ids"][:1]
    assert_matches_eager("llama", lambda model: model(tokens, use_cache=False, **packing))


def test_a_decoder_made_bidirectional():
    assert_matches_eager("llama", lambda model: model(**text(), is_causal=False))
    assert_matches_eager("llama", forward(text()), is_causal=False)


@pytest.mark.parametrize("kind", ["gemma2", "gpt_oss", "granite_swa", "t5", "falcon"])
def test_attention_weights(kind):
    more = decoder_inputs(kind)
    uses = [
        lambda m, side=side: m(**text(side), **more, output_attentions=True) for side in PADDINGS
    ]
    assert_matches_eager(kind, *uses)


def gradients(model, padding):
    model.zero_grad()
    inputs = text(padding)
    model(**inputs, labels=inputs["input_ids"], use_cache=False).loss.backward()
    return [weight.grad for weight in model.parameters()]


@pytest.mark.parametrize("reentrant", [None, False, True])
@pytest.mark.parametrize("kind", ["llama", "gpt_oss"])
def test_training_also_with_checkpoints(kind, reentrant):
    ours, eager = (build(small_config(kind), name).train() for name in ("tdkit", "eager"))
    if reentrant is not None:
        ours.gradient_checkpointing_enable({"use_reentrant": reentrant})
    for padding in PADDINGS:
        assert_same(gradients(ours, padding), gradients(eager, padding))


def test_dropout_only_in_training():
    q, layer = torch.zeros(1, 2, 64, 32), torch.nn.Module()
    values = torch.eye(64).expand(1, 2, 64, 64)  # The output is then the weights.
    options = {"dropout": 0.25, "is_causal": False}
    out = attend(layer.train(), q, q, values, None, **options)[0]
    assert 0.22 < (out == 0).float().mean() < 0.28
    assert_same(out, (out != 0) / (64 * 0.75))
    assert_same(
        attend(layer.eval(), q, q, values, None, **options)[0], torch.full_like(out, 1 / 64)
    )


def test_weights_are_refused_without_an_eager_function():
    q = torch.randn(1, 2, 5, 32)
    with pytest.raises(tdkit.Error, match=r"tdkit.* output_attentions.* Module has none"):
        attend(torch.nn.Module(), q, q, q, None, output_attentions=True)


def test_continuous_batching_is_refused():
    with pytest.raises(ValueError, match="tdkit is not supported for continuous batching"):
        build(small_config("llama"), "tdkit").init_continuous_batching()


def test_loading_and_switching_parts_of_a_model(tmp_path):
    eager = build(small_config("clip"), "eager")
    eager.save_pretrained(tmp_path)
    use = forward(text("left") | {"pixel_values": torch.randn(2, 3, 224, 224)})
    expected = run(use, eager)

    def check(model, layers):
        with Calls() as calls:
            assert_same(run(use, model), expected)
        assert len(calls.attention) == layers

    model = type(eager).from_pretrained(tmp_path, attn_implementation="tdkit")
    check(model, 4)
    model.set_attn_implementation({"text_config": "eager"})
    check(model, 2)
    eager.set_attn_implementation("tdkit")
    check(eager, 4)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_plain_causal_mask_is_never_written_out(mode):
    model = build(small_config("llama"), "tdkit")
    with mode(), Calls() as calls:
        model(**text())
    assert [(call["causal"], call["bias"]) for call in calls.attention] == [(True, None)] * 2
    assert not any(shape[-2:] == (TOKENS, TOKENS) for shape in calls.shapes)


def hide_first_key(mask):
    mask[..., 1:, 0] = -torch.inf
    return mask


def hide_through_a_view(mask):
    mask[0].narrow(1, 3, 2).select(2, 1).fill_(-torch.inf)
    return mask


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "edit",
    [
        hide_first_key,
        hide_through_a_view,
        lambda mask: mask.add_(torch.arange(TOKENS)),
        lambda mask: torch.arange(TOKENS) + mask,
        lambda mask: torch.cat([mask[:1], mask[1:].mT]),
        lambda mask: torch.tensor(mask.tolist()),
        lambda mask: (mask.sum(), mask)[1],
    ],
)
def test_a_model_may_edit_the_mask(edit, mode):
    def use(model):
        with mode():
            tokens = text()["input_ids"]
            mask = create_causal_mask(
                model.config, model.get_input_embeddings()(tokens), None, None
            )
            return model(tokens, attention_mask=edit(mask))

    assert_matches_eager("llama", use)


@pytest.mark.parametrize("kind", ["llama", "bloom"])
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.slow
def test_compiling_a_model_or_its_layers(kind, whole):
    ours, eager = (build(small_config(kind), name) for name in ("tdkit", "eager"))
    torch.compiler.reset()
    layers = [m for m in ours.modules() if isinstance(m, transformers.GradientCheckpointingLayer)]
    for part in [ours] if whole else layers:
        part.compile(backend="aot_eager", fullgraph=True)
    more = {"use_cache": False, "note": "handed on"}
    for inputs in {"input_ids": text()["input_ids"]}, text("left"):
        assert_same(ours(**inputs, **more), eager(**inputs, **more))


def test_a_compiled_model_may_edit_the_mask():
    def edited(config, embeddings):
        return hide_first_key(create_causal_mask(config, embeddings, None, None)) + 0

    x = torch.zeros(2, TOKENS, 64)
    ours, eager = (small_config("llama", _attn_implementation=name) for name in ("tdkit", "eager"))
    assert torch.equal(
        torch.compile(edited, backend="eager", fullgraph=True)(ours, x), edited(eager, x)
    )


def test_keywords_that_a_layer_only_hands_on_are_ignored():
    more = {"task": "summary", "token_type_ids": torch.zeros(2, TOKENS), "labels": None}
    assert_matches_eager("llama", lambda model: model(**text(), **more))


@pytest.mark.parametrize("value", [torch.ones(2), 3, False, "text"])
@pytest.mark.parametrize("name", ["head_mask", "cache", "indices", "temperature"])
def test_unknown_keywords_are_refused(name, value):
    q = torch.randn(1, 2, 5, 32)
    with pytest.raises(tdkit.Error, match=f"tdkit's attention does not support {name}"):
        attend(torch.nn.Module(), q, q, q, None, **{name: value})


def test_a_pattern_given_only_as_block_indices_is_refused():
    config = small_config("minimax_m3_vl_text", layer_types=["indexed_attention"] * 2)
    with pytest.raises(tdkit.Error, match=r"tdkit.* block_indices, which MiniMaxM3VLAttention"):
        build(config, "tdkit")(**text())


def test_float64_is_refused():
    with pytest.raises(tdkit.Error, match=r"tdkit.*float64"):
        build(small_config("llama"), "tdkit").double()(**text())


@pytest.mark.parametrize("kind", ["llama", "gptj"])
def test_bfloat16_and_autocast(kind):
    def with_autocast(model):
        with torch.autocast("cpu", torch.bfloat16):
            return model(**text("left"))

    for use in with_autocast, lambda model: model.bfloat16()(**text("left")):
        ours, eager = (run(use, build(small_config(kind), name)) for name in ("tdkit", "eager"))
        assert_same(ours, eager, tolerance=3e-2)


def test_soft_cap_position_bias_and_sinks_with_gradients():
    def eager(q, k, v, bias, sinks):
        scores = 2 * torch.tanh(q @ k.mT * 0.5 / 2) + bias
        scores = scores.masked_fill(~mask, -torch.inf)
        with_sinks = torch.cat([scores, sinks.view(3, 1, 1).expand(2, 3, 20, 1)], -1)
        return (with_sinks.softmax(-1)[..., :-1] @ v).transpose(1, 2)

    def ours(q, k, v, bias, sinks):
        options = {"scaling": 0.5, "softcap": 2.0, "position_bias": bias, "s_aux": sinks}
        return attend(torch.nn.Module(), q, k, v, mask, **options)[0]

    torch.manual_seed(0)
    mask = torch.rand(2, 1, 20, 33) > 0.3
    shapes = (1, 3, 20, 32), (2, 1, 33, 32), (2, 1, 33, 32), (3, 20, 33), (3,)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    outs = ours(*inputs), eager(*inputs)
    assert_same(*([out, torch.autograd.grad(out.square().sum(), inputs)] for out in outs), 1e-5)


@pytest.mark.slow
def test_every_model_type():
    here = Path(__file__).parent
    printed = subprocess.check_output([sys.executable, here / "every_model.py"], text=True)
    results = [json.loads(line) for line in printed.splitlines()]
    assert [result for result in results if result["outcome"] == "wrong"] == []
    counts = Counter(result["outcome"] for result in results)
    manual = (ROOT / "docs/pytorch.md").read_text()
    same, own, refused, _ = map(int, re.findall(r"^\|.*\| (\d+) \|$", manual, re.MULTILINE))
    # A slow machine builds fewer models in the time that each is given.
    assert counts["matches"] >= 0.95 * same
    assert counts["matches without tdkit"] >= 0.95 * own
    assert counts["refused"] <= refused
