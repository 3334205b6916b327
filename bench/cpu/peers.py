"""Other people's attention, each given its inputs in the layout that suits it."""

import numpy as np
import torch
from method import CPUS, Contender
from shapes import Shape


def pytorch(shape: Shape, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Contender:
    attention = torch.nn.functional.scaled_dot_product_attention
    grouped = shape.heads != shape.kv_heads
    return Contender(lambda: attention(q, k, v, is_causal=shape.causal, enable_gqa=grouped))


def ungrouped(shape: Shape, x: torch.Tensor) -> torch.Tensor:
    return x.repeat_interleave(shape.heads // x.shape[1], dim=1)


def onnx_runtime(
    operator: str, inputs: dict[str, np.ndarray | None], outputs: int, **attributes: int
) -> Contender:
    """One operator. Its first output is [batch, head, token, dim], or has the heads merged."""
    import onnx
    import onnxruntime

    helper = onnx.helper
    feeds = {name: array for name, array in inputs.items() if array is not None}
    domain, _, name = operator.rpartition(".")
    results = [f"result{i}" for i in range(outputs)]
    names = [key if key in feeds else "" for key in inputs]
    graph = helper.make_graph(
        [helper.make_node(name, names, results, domain=domain, **attributes)],
        name,
        [
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for key, x in feeds.items()
        ],
        [helper.make_tensor_value_info(key, onnx.TensorProto.FLOAT, None) for key in results],
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(CPUS)
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def answer(result: list[np.ndarray]) -> torch.Tensor:
        out = torch.from_numpy(result[0])
        return (
            out if out.ndim == 4 else out.unflatten(2, (attributes["num_heads"], -1)).swapaxes(1, 2)
        )

    return Contender(lambda: session.run(results[:1], feeds), answer)


def onnx_runtime_operators(
    shape: Shape, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor
) -> dict[str, Contender]:
    def merged(x: torch.Tensor) -> np.ndarray:
        return np.ascontiguousarray(x.swapaxes(1, 2).flatten(2).numpy())

    found = {
        "ORT Attention": onnx_runtime(
            "Attention", {"q": q.numpy(), "k": k.numpy(), "v": v.numpy()}, 1, is_causal=shape.causal
        ),
        "ORT MultiHead": onnx_runtime(
            "com.microsoft.MultiHeadAttention",
            {"q": merged(q), "k": merged(ungrouped(shape, k)), "v": merged(ungrouped(shape, v))},
            1,
            num_heads=shape.heads,
            unidirectional=shape.causal,
        ),
    }
    if shape.causal:
        found["ORT GroupQuery"] = onnx_runtime(
            "com.microsoft.GroupQueryAttention",
            {
                "q": merged(q),
                "k": merged(k),
                "v": merged(v),
                "past_k": None,
                "past_v": None,
                "last": np.full(shape.batch, shape.length - 1, np.int32),
                "total": np.array([shape.length], np.int32),
            },
            3,
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
        )
    return found


def openvino(shape: Shape, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Contender:
    import openvino as ov
    import openvino.opset13 as ops

    arrays = [ungrouped(shape, x).numpy() for x in (q, k, v)]
    parameters = [ops.parameter(x.shape, np.float32) for x in arrays]
    attention = ops.scaled_dot_product_attention(*parameters, causal=shape.causal)
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": len(CPUS),
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = ov.Core().compile_model(ov.Model([attention], parameters), "CPU", settings)
    request = compiled.create_infer_request()
    return Contender(lambda: request.infer(arrays, share_inputs=True, share_outputs=True)[0])
