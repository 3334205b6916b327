"""Builds any model type of Transformers at a tiny size, and makes inputs for it."""

import contextlib
import copy
import inspect
import re

import torch
import transformers
from transformers import PreTrainedConfig
from transformers.models.auto import modeling_auto

TOKENS = 14
VOCABULARY = 128
MOST_PARAMETERS = 40_000_000
PARTS = "vision_config", "audio_config", "encoder_config"
# These split their rotary embedding into sections, whose default sizes are in the code.
MULTI_AXIS = r"_vl|omni|glm\d+v|glm_(ocr|image)"

DEPTH = re.compile(
    r"((num|n)_(\w+_)?layers?|(en|de)coder_layers|depth|num_blocks|(vision|text)_layers)$"
)
# The first pattern that matches the whole name of a setting gives its largest value.
SIZES = {
    r"(?!type_).*vocab_size.*": VOCABULARY,
    r"(\w+_)?hash_(\w+_)?(vocab|buckets)": VOCABULARY,
    r".*(intermediate_size|ffn_dim|ffn_hidden_size|mlp_dim|feedforward).*|d_ff|n_inner|dff": 32,
    r"(n|num|moe_num)_(routed_|local_)?experts": 4,
    r"num_experts_per_tok(en)?|moe_topk|moe_k|top_k_experts": 2,
    r"n_group|topk_group|(attn|expert)_layer_offset": 1,
    r"(attn|expert)_layer_period": 2,
    r"(width|depth)_coefficient": 0.1,
    r"sliding_window(_size)?|attention_chunk_size|index_topk|local_attention": 6,
    r"max_position_embeddings|n_positions": 512,
    r"max_source_positions": 64,
    r"image_size": 224,
    r"image_embedding_size": 14,
    r"(mamba_)?chunk_size|(mamba_)?d_state|(ssm_)?state_size": 16,
    r"attn_logit_softcapping": 1.0,
}
WIDTHS = {
    r"(\w+_)?hidden_(size|dim)|d_model|n_embd|(\w+_)?embed(ding)?_(dim|size)|dim|d_embed": 64,
    r"(\w+_)?(key_value|kv)_heads": 2,
    r"(?!mamba)(\w+_)?heads|n_head": 2,
    r"mamba_n_heads": 16,
    r"mamba_d_head": 8,
    r"mamba_d_ssm": 128,
    r"qk_(rope|nope)_head_dim|rotary_dim": 16,
    r"(?!mamba)(\w+_)?head_dim|d_kv|kv_channels|\w+_lora_rank|projection_dim": 32,
}
# Some default configurations leave these as None, and cannot be built so.
MISSING = {
    "vocab_size": VOCABULARY,
    "pad_token_id": 0,
    "head_dim": 32,
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "num_experts": 4,
    "num_experts_per_tok": 2,
    "top_k_experts": 2,
    "moe_intermediate_size": 32,
    "attn_layer_indices": [1],
    "vocabulary_map": {"<image>": 3},
}
# Models tie their sizes together in many ways, so these are tried in turn.
RECIPES = (
    SIZES | WIDTHS,
    SIZES | {pattern: size for pattern, size in WIDTHS.items() if "head_dim" not in pattern},
    SIZES,
)


def model_classes():
    """The name of a class for each model type: its language model, or else its bare model."""
    names = {}
    for table, classes in vars(modeling_auto).items():
        if table.startswith("MODEL_") and table.endswith("_NAMES"):
            names = dict(classes) | names
    causal = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    bare = modeling_auto.MODEL_MAPPING_NAMES
    names |= bare
    for kind, name in causal.items():
        is_composite = kind in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
        if not is_composite and kind not in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            names[kind] = name
    names |= modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    return {kind: n if isinstance(n, str) else n[0] for kind, n in sorted(names.items())}


def keep_a_layer_of_each_kind(settings, depth):
    lists = {n: v for n, v in settings.items() if isinstance(v, list | tuple) and len(v) == depth}
    kinds = [
        tuple(v[i] for v in lists.values() if isinstance(v[i], str)) for i in range(depth)
    ]  # fmt: skip
    kept = sorted({0, 1, *map(kinds.index, kinds)})
    return len(kept), {name: type(v)(v[i] for i in kept) for name, v in lists.items()}


def shrink(config, sizes):
    settings, changes = dict(vars(config)), {}
    for name, value in settings.items():
        if getattr(value, "model_type", "") == "timm_backbone":
            stages = {"hidden_sizes": [16] * 4, "depths": [1] * 4, "embedding_size": 16}
            changes[name] = transformers.ResNetConfig(out_indices=[2, 3, 4], **stages)
        elif name == "depths" and isinstance(value, list | tuple):
            changes[name] = [min(depth, 2) if type(depth) is int else depth for depth in value]
        elif value is None and name in MISSING:
            changes[name] = MISSING[name]
        elif isinstance(value, PreTrainedConfig):
            shrink(value, sizes)
        elif type(value) not in (int, float):
            continue
        elif DEPTH.match(name) and value > 2:
            changes[name], lists = keep_a_layer_of_each_kind(settings, value)
            changes |= lists
        elif re.search("token_(id|index)$|_idx$", name) and value >= VOCABULARY:
            changes[name] = VOCABULARY - 1 - value % 50
        else:
            size = next((s for pattern, s in sizes.items() if re.fullmatch(pattern, name)), value)
            changes[name] = min(value, type(value)(size))
    if "head_dim" in changes and settings["head_dim"] == settings.get("qk_rope_head_dim"):
        changes["head_dim"] = changes["qk_rope_head_dim"]
    vars(config).update(changes)
    rope = settings.get("rope_parameters")
    rope = rope if isinstance(rope, dict) and "head_dim" in "".join(sizes) else {}
    if "mrope_section" in rope or (
        "rope_theta" in rope and re.search(MULTI_AXIS, config.model_type)
    ):
        half = int(16 * rope.get("partial_rotary_factor", 1))
        rope["mrope_section"] = [half // 4, half // 4, half // 2]
    return config


def small_config(kind, recipe=RECIPES[0], **settings):
    config = shrink(transformers.AutoConfig.for_model(kind), recipe)
    config.update(settings)
    return config


@contextlib.contextmanager
def few_parameters():
    """Stops the building of a large model before its weights are initialised."""
    count = 0

    def add(_module, _name, parameter):
        nonlocal count
        count += parameter.numel()
        if count > MOST_PARAMETERS:
            raise MemoryError("the model is too large")

    with torch.nn.modules.module.register_module_parameter_registration_hook(add):
        yield


def build(config, implementation, class_name=None):
    """The same weights for every implementation, large enough for attention to matter."""
    model_class = getattr(transformers, class_name or model_classes()[config.model_type])
    torch.manual_seed(0)
    with few_parameters():
        model = model_class._from_config(
            copy.deepcopy(config), attn_implementation=implementation, dtype=torch.float32
        )
    with torch.no_grad():
        for weight in model.parameters():
            if weight.is_floating_point() and weight.numel():
                spread = weight[0].numel() ** -0.5 if weight.dim() > 1 else 0.2
                weight.add_(torch.randn_like(weight), alpha=spread / 2)
    return model.eval()


def real_tokens(padding, length=TOKENS):
    """The attention mask of two sequences, of which the second is padded on the side given."""
    real = torch.ones(2, length, dtype=torch.long)
    cut = length * 3 // 8
    real[1, {"none": slice(0), "left": slice(cut), "right": slice(-cut, None)}[padding]] = 0
    return real


def text(padding="none"):
    tokens = torch.randint(5, 60, (2, TOKENS), generator=torch.Generator().manual_seed(1))
    return {"input_ids": tokens, "attention_mask": real_tokens(padding)}


def setting(config, names, default):
    parts = [getattr(config, part, None) for part in PARTS]
    values = (getattr(part, name, None) for part in (*parts, config) for name in names.split())
    return next((value for value in values if value), default)


def images(config):
    size = setting(config, "image_size", 64)
    size = (size, size) if isinstance(size, int) else tuple(size)[-2:]
    return torch.randn(2, setting(config, "num_channels", 3), *size)


def patches(config):
    """Two images of different sizes as one list of patches, and the grid of each."""
    size = 3 * setting(config, "temporal_patch_size", 1) * setting(config, "patch_size", 14) ** 2
    return torch.randn(40, size), torch.tensor([[1, 4, 4], [1, 4, 6]])


def possible_inputs(model, padding):
    """Yields guesses at what the model takes, the fullest first."""
    config, takes = model.config, inspect.signature(model.forward).parameters
    torch.manual_seed(1)
    decoder = {"decoder_input_ids": text()["input_ids"][:, :9]}
    decoder = decoder if "decoder_input_ids" in takes else {}
    if "input_ids" in takes:
        if "pixel_values" in takes and not model.can_generate():
            yield text(padding) | decoder | {"pixel_values": images(config)}
        yield text(padding) | decoder
        if "pixel_values" in takes and model.can_generate():
            yield text(padding) | decoder | {"pixel_values": images(config)}
        if "bbox" in takes:
            yield text(padding) | {"bbox": torch.zeros(2, TOKENS, 4, dtype=torch.long)}
    if "grid_thw" in takes:
        yield dict(zip((next(iter(takes)), "grid_thw"), patches(config)))
    if "query_embeds" in takes:
        queries = torch.randn(2, TOKENS, config.hidden_size)
        seen = torch.randn(2, 9, setting(config, "encoder_hidden_size", 64))
        yield {"query_embeds": queries, "encoder_hidden_states": seen}
    if "pixel_values" in takes:
        yield {"pixel_values": images(config)} | decoder
    for name in {"pixel_values", "pixel_values_videos"} & set(takes):
        frames = setting(config, "num_frames", 2)
        yield {name: images(config)[:, None].repeat(1, frames, 1, 1, 1)}
    if "input_values" in takes:
        mask = {"attention_mask": real_tokens(padding, 4000)} if "attention_mask" in takes else {}
        yield {"input_values": torch.randn(2, 4000)} | mask | decoder
        yield {"input_values": torch.randn(2, 1, 4000)}
        frames, bins = setting(config, "max_length", 64), setting(config, "num_mel_bins", 80)
        yield {"input_values": torch.randn(2, frames, bins)}
    if "input_features" in takes:
        bins = setting(config, "num_mel_bins feature_projection_input_dim feature_size", 80)
        mask = {"attention_mask": real_tokens(padding, 64)}
        yield {"input_features": torch.randn(2, 64, bins)} | mask | decoder
        frames = 2 * setting(config, "max_source_positions", 32)
        yield {"input_features": torch.randn(2, bins, frames)} | decoder
    if "past_values" in takes:
        length = setting(config, "context_length", 64)
        yield {"past_values": torch.randn(2, length, setting(config, "num_input_channels", 1))}
        yield {"past_values": torch.randn(2, length)}
    if "inputs_embeds" in takes:
        embeddings = torch.randn(2, TOKENS, setting(config, "hidden_size", 64))
        yield {"inputs_embeds": embeddings, "attention_mask": real_tokens(padding)}


def possible_images(model):
    """Yields guesses at the arguments of `get_image_features`."""
    config = model.config
    yield (images(config),)
    yield (images(config)[:, None],)
    yield images(config), torch.tensor([images(config).shape[2:]] * 2)
    yield patches(config)
