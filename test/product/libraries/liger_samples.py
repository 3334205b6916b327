"""The operations of the benchmark `liger`, with their gradients, against float64."""

import liger_suite
import pytest
from liger_ops import OPS

import tdkit

tdkit.activate()


@pytest.mark.parametrize("type_name", liger_suite.TYPES)
@pytest.mark.parametrize("name", OPS)
def test_operation(name, type_name):
    case = liger_suite.case(OPS[name], type_name, backward=True)
    assert case.error(case.answer(case.ours), case.answer(case.expected)) <= case.tolerance
