"""The Python on the manual's pages."""

import json
import re
import runpy
import sys

import pytest
import torch
from pages import case, find, on_page

import tdkit
from harness.paths import ROOT


@pytest.mark.triton
@on_page("README.md", python=0)
def test_the_triton_example(run, python):
    assert python in (ROOT / "examples/triton_softmax.py").read_text()
    assert run(sys.executable, "examples/triton_softmax.py") == "matches PyTorch\n"


@on_page("python.md", python=0)
def test_ir_without_triton(run, python):
    assert "assert" in python
    run(sys.executable, "-c", python)


@pytest.mark.triton
@on_page("graphs.md", python=0)
def test_a_graph(run, python, tmp_path):
    assert "assert" in python
    (tmp_path / "graph.py").write_text(python)  # Triton reads a kernel's source from its file.
    run(sys.executable, tmp_path / "graph.py")


@on_page("graphs.md", text=0)
def test_the_failure_of_a_graph(text):
    kernel = tdkit.compile("""func.func @update(%x: !td.ptr<i32>) {
      %zero = arith.constant 0 : i32
      %count = td.gather %x : !td.ptr<i32>
      %holds = arith.cmpi sge, %count, %zero : i32
      td.assert %holds, "negative count" : i1
      td.scatter %x, %zero : !td.ptr<i32>
      return
    }""").load()
    with tdkit.Graph() as graph:
        for x in 2 * [torch.tensor([-1], dtype=torch.int32)]:
            kernel[1](x)
    with pytest.raises(tdkit.Error) as failure:
        graph.run()
    places_and_numbers = r"\S+:\d+|\d+"
    assert re.sub(places_and_numbers, "", str(failure.value)) == re.sub(
        places_and_numbers, "", text.strip()
    )


@on_page("pytorch.md", python=0)
def test_attention_needs_no_triton_and_can_be_traced(run, python, tmp_path, monkeypatch):
    monkeypatch.setenv("TDKIT_TRACE", "trace.json")
    run(sys.executable, "-c", f"import sys; sys.modules['triton'] = None\n{python}")
    events = json.loads((tmp_path / "trace.json").read_text())
    assert {"forward", "backward_keys"} <= {event["name"] for event in events}


@on_page("pytorch.md", python=1)
def test_a_pretrained_model(python, tmp_path):
    from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

    sizes = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    saved = LlamaForCausalLM(LlamaConfig(num_attention_heads=2, **sizes))
    saved.save_pretrained(tmp_path)
    names = {"tdkit": tdkit, "AutoModelForCausalLM": AutoModelForCausalLM, "name": tmp_path}
    exec(python, names)
    assert names["model"].config._attn_implementation == "tdkit"
    tokens = torch.arange(20)[None]
    torch.testing.assert_close(names["model"](tokens).logits, saved(tokens).logits)


@on_page("masks.md", python=0)
def test_flex_attention(python):
    names = {}
    exec(python, names)
    q, k, v = (names[name] for name in "qkv")
    pairs = 0, torch.arange(4)[:, None, None], torch.arange(600)[:, None], torch.arange(600)
    bias = names["alibi"](0, *pairs).where(names["causal_in_document"](*pairs), -torch.inf)
    want = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias)
    torch.testing.assert_close(names["out"], want)
    torch.testing.assert_close(v.grad, torch.autograd.grad(want.sum(), v)[0], rtol=1e-4, atol=1e-4)


@pytest.mark.triton
@pytest.mark.slow
@on_page("models.md", python=0)
def test_the_compile_backend(run, python):
    assert "import tdkit" not in python
    run(sys.executable, "-c", python)


RAISING = "pointers-to-descriptors.md"


@pytest.mark.triton
@pytest.mark.parametrize(
    ("kernel", "report"),
    [case(find(RAISING, "python", form), find(RAISING, "text", form)) for form in (0, 1)],
)
def test_prefill_is_right_and_explained_as_shown(kernel, report, tmp_path):
    tdkit.activate()
    (tmp_path / "prefill.py").write_text(kernel)
    prefill = runpy.run_path(str(tmp_path / "prefill.py"))["prefill"]

    q, k, v, out = torch.randn(4, 100, 2, 64, generator=torch.Generator().manual_seed(0))
    launched = prefill[4, 2](q, k, v, out, 100, 128, 0.125, 64, 32, tdkit_settings="explain=1")

    heads_first = (x.double().transpose(0, 1) for x in (q, k, v))
    want = torch.nn.functional.scaled_dot_product_attention(*heads_first, is_causal=True)
    torch.testing.assert_close(out, want.transpose(0, 1).float(), rtol=1e-5, atol=1e-5)
    remarks = re.findall(r"prefill\.py:\d+: (?:load|store|loop).*", launched.metadata.tdkit_report)
    assert remarks == report.splitlines()
