"""Two-layer models of four families, with random weights, and the calls that are timed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

WIDTH, HEADS, INNER, LAYERS, WORDS = 512, 8, 2048, 2, 4096
_SIZES = {
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
}


class Workload(NamedTuple):
    """`function(*inputs)` is what is compiled, and returns one tensor."""

    function: Callable[..., Tensor]
    inputs: tuple[Tensor, ...]


def _built(kind: Any, config: Any, dtype: torch.dtype) -> Any:
    torch.manual_seed(0)
    return kind(config).to(dtype).eval().requires_grad_(False)


def _llama(dtype: torch.dtype) -> Any:
    config = transformers.LlamaConfig(
        vocab_size=WORDS, num_key_value_heads=2, max_position_embeddings=4096, **_SIZES
    )
    return _built(transformers.LlamaForCausalLM, config, dtype)


def llama(tokens: int, dtype: torch.dtype) -> Workload:
    model = _llama(dtype)

    def prefill(words: Tensor) -> Tensor:
        return model(words, use_cache=False, logits_to_keep=1).logits

    return Workload(prefill, (torch.randint(WORDS, (1, tokens)),))


def llama_decode(tokens: int, dtype: torch.dtype) -> Workload:
    """One more token after `tokens` of them, with the cache that `generate` uses by default."""
    model = _llama(dtype)

    def decode(word: Tensor, past: Tensor) -> Tensor:
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[layer, 0], past[layer, 1], layer)
        return model(word, cache=cache).logits

    past = torch.randn(LAYERS, 2, 1, 2, tokens, WIDTH // HEADS).to(dtype)
    return Workload(decode, (torch.randint(WORDS, (1, 1)), past))


def bert(tokens: int, dtype: torch.dtype) -> Workload:
    config = transformers.BertConfig(vocab_size=WORDS, max_position_embeddings=4096, **_SIZES)
    model = _built(transformers.BertModel, config, dtype)
    words = torch.randint(WORDS, (1, tokens))
    return Workload(lambda x: model(x).last_hidden_state, (words,))


def vit(tokens: int, dtype: torch.dtype) -> Workload:
    side = 16 * round(tokens**0.5)
    model = _built(transformers.ViTModel, transformers.ViTConfig(image_size=side, **_SIZES), dtype)
    image = torch.randn(1, 3, side, side).to(dtype)
    return Workload(lambda x: model(x).last_hidden_state, (image,))


def whisper(tokens: int, dtype: torch.dtype) -> Workload:
    """The encoder, which is what reads the sound."""
    config = transformers.WhisperConfig(
        d_model=WIDTH,
        encoder_layers=LAYERS,
        encoder_attention_heads=HEADS,
        encoder_ffn_dim=INNER,
        max_source_positions=tokens,
    )
    model = _built(transformers.models.whisper.modeling_whisper.WhisperEncoder, config, dtype)
    sound = torch.randn(1, config.num_mel_bins, 2 * tokens).to(dtype)
    return Workload(lambda x: model(x).last_hidden_state, (sound,))
