"""A small Llama with tdkit's attention, against the same weights with eager attention.

pip install transformers && python examples/llama.py
"""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

import tdkit


def run(model, implementation, tokens, real):
    """Returns the logits, the gradients, and greedy continuations made with a KV cache."""
    model.set_attn_implementation(implementation)
    model.zero_grad()
    # The logits at one position predict the next token, and those at padding mean nothing.
    labels = tokens.masked_fill(~(real & real.roll(1, 1)), -100)
    result = model(tokens, attention_mask=real, labels=labels)
    result.loss.backward()
    gradients = torch.cat([parameter.grad.flatten() for parameter in model.parameters()])
    generated = model.generate(
        tokens, attention_mask=real.long(), max_new_tokens=16, do_sample=False, use_cache=True
    )
    return result.logits[real].detach(), gradients, generated


def main():
    tdkit.register_transformers()
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=500,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=2,
        initializer_range=0.1,  # Large enough for attention to be far from uniform.
        pad_token_id=0,
        eos_token_id=None,
    )
    model = LlamaForCausalLM(config).eval()
    tokens = torch.randint(1, config.vocab_size, (3, 150))

    for batch, padding in ("unpadded", [0, 0, 0]), ("left-padded", [0, 37, 140]):
        real = torch.arange(tokens.shape[1]) >= torch.tensor(padding)[:, None]
        ours, theirs = (run(model, name, tokens * real, real) for name in ("tdkit", "eager"))
        for name, got, want in zip(("logits", "gradients"), ours, theirs):
            difference = ((got - want).abs().max() / want.abs().max()).item()
            print(f"{batch}: {name} differ by {difference:.1e} of the largest")
            assert difference < 1e-4
        assert torch.equal(ours[2], theirs[2])
        print(f"{batch}: the same greedy tokens")


if __name__ == "__main__":
    main()
