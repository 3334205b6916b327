"""A pretrained language model under `backend="tdkit"`, against the same model in eager PyTorch.

pip install transformers && python examples/chat.py
"""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Why is the sky blue?"


def main():
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": QUESTION}], add_generation_prompt=True, return_tensors="pt"
    )

    def answer():
        tokens = model.generate(**prompt, max_new_tokens=32, do_sample=False)
        return tokens[0, prompt["input_ids"].shape[1] :]

    eager = answer()
    model.forward = torch.compile(model.forward, backend="tdkit", dynamic=True, fullgraph=True)
    ours = answer()

    print(tokenizer.decode(ours, skip_special_tokens=True))
    assert torch.equal(ours, eager)
    print(f"the same {len(ours)} greedy tokens as eager")


if __name__ == "__main__":
    main()
