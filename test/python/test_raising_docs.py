"""The kernels of docs/pointers-to-descriptors.md are right, and are explained as the page says."""

import re
import runpy

import pytest
import torch

from harness.paths import ROOT

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]

PAGE = (ROOT / "docs" / "pointers-to-descriptors.md").read_text()
KERNELS, REPORTS = (re.findall(f"(?s)```{kind}\n(.*?)```", PAGE) for kind in ("python", "text"))


@pytest.mark.parametrize("form", [0, 1], ids=["before", "after"])
def test_kernel_on_the_page(form, tmp_path):
    (tmp_path / "prefill.py").write_text(KERNELS[form])
    prefill = runpy.run_path(str(tmp_path / "prefill.py"))["prefill"]

    q, k, v, out = torch.randn(4, 100, 2, 64, generator=torch.Generator().manual_seed(0))
    launched = prefill[4, 2](q, k, v, out, 100, 128, 0.125, 64, 32, tdkit_settings="explain=1")

    heads_first = (x.double().transpose(0, 1) for x in (q, k, v))
    want = torch.nn.functional.scaled_dot_product_attention(*heads_first, is_causal=True)
    torch.testing.assert_close(out, want.transpose(0, 1).float(), rtol=1e-5, atol=1e-5)
    remarks = re.findall(r"prefill\.py:.*", launched.metadata.tdkit_report)
    assert remarks == REPORTS[form].splitlines()
