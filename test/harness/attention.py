"""An attention problem with any of the kernel library's options, and its float64 answer."""

import dataclasses
import itertools
import math

import numpy as np
import torch

from harness.guards import Guards
from tdkit import _kernels
from tdkit._attention.library import View, call

# Of the largest element of the answer. Weights and outputs are rounded to the type, as are the
# score gradients; the rest is f32.
TOLERANCE = {torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 2.4e-2}


def assert_near(got, want, dtype, name="result"):
    largest = want.nan_to_num(0, 0, 0).abs().max().item() if want.numel() else 0
    torch.testing.assert_close(
        got.double(),
        want.double(),
        rtol=0,
        atol=TOLERANCE[dtype] * max(largest, 1),
        msg=lambda message: f"{name}: {message}",
    )


@dataclasses.dataclass(frozen=True)
class Case:
    queries: tuple = (20, 20)  # Lengths; unequal ones need `packed`.
    keys: tuple = (37, 37)  # Unequal ones need a `storage` other than "dense".
    heads: int = 2
    kv_heads: int = 2
    head_size: int = 16
    value_size: int = 16
    dtype: torch.dtype = torch.float16
    packed: bool = False
    storage: str = "dense"  # Of the keys: dense, packed, cache or paged.
    page_size: int = 16
    layouts: tuple = ("bhtd",)  # Taken in turn by the tensors: an order of axes, or "nz".
    causal: bool = False
    bottom_right: bool = False
    window_left: int = 0
    window_right: int = 0
    window_block: int = 0
    mask: str | None = None  # The axes, of "bhqk", that do not broadcast; likewise the next two.
    bias: str | None = None
    alibi: str | None = None
    soft_cap: float = 0.0
    scale: float = 0.0
    dropout: float = 0.0
    given_dropout: bool = False
    row_statistics: bool = False
    splits: int = 0
    backward: bool = False
    seed: int = 0

    def check(self):
        _Run(self).check()


def _mix(x):
    x = (x ^ x >> 16) * 0x85EBCA6B & 0xFFFFFFFF
    x = (x ^ x >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    return x ^ x >> 16


def dropout_keeps(seed, probability, shape):
    """The hash that docs/kernels.md describes."""
    bits = (seed + 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    high, low = divmod(bits ^ bits >> 31, 2**32)
    batch, head, query, key = np.ix_(*(np.arange(n, dtype=np.uint64) for n in shape))
    row = _mix(_mix(_mix(low ^ batch) ^ head) ^ query)
    random = _mix((row + _mix(high ^ key)) & 0xFFFFFFFF) >> 8
    return torch.from_numpy(random < round((1 - probability) * 2**24))


def _visible(case, queries, keys, position, key):
    visible = (torch.arange(position.shape[2])[:, None] < queries) & (key < keys)
    block = case.window_block or 1
    distance = position // block - key // block
    if case.causal:
        visible = visible & (key <= position)
    if case.window_left:
        visible = visible & (distance < case.window_left)
    if case.window_right:
        visible = visible & (-distance < case.window_right)
    return visible


def reference(case, q, k, v, mask=None, bias=None, alibi_slopes=None, keeps=None):
    """Attention by its definition, on padded float64 tensors: out, lse, row_max and row_sum."""
    k, v = (x.repeat_interleave(case.heads // case.kv_heads, 1) for x in (k, v))
    queries, keys = (torch.tensor(n).view(-1, 1, 1, 1) for n in (case.queries, case.keys))
    position = torch.arange(q.shape[2])[:, None] + (keys - queries) * case.bottom_right
    key = torch.arange(k.shape[2])
    scores = q @ k.mT * (case.scale or case.head_size**-0.5)
    if case.soft_cap:
        scores = case.soft_cap * torch.tanh(scores / case.soft_cap)
    if alibi_slopes is not None:
        scores = scores - alibi_slopes[..., None, None] * (position - key).abs()
    if bias is not None:
        scores = scores + bias
    visible = _visible(case, queries, keys, position, key)
    scores = scores.masked_fill(~(visible if mask is None else visible & mask), -math.inf)

    peak = torch.nn.functional.pad(scores.detach(), (0, 1), value=-math.inf).amax(-1)
    weights = (scores - peak.nan_to_num(neginf=0)[..., None]).exp()
    total = weights.sum(-1)
    divisor = total.masked_fill(total == 0, 1)
    weights = weights / divisor[..., None]
    if keeps is not None:
        weights = weights * keeps / (1 - case.dropout)
    return weights @ v, peak + divisor.log(), peak, total


def guarded(tensor, at_end):
    """A contiguous copy that lies against an inaccessible page."""
    if tensor.numel() == 0:
        return tensor.contiguous()
    raw = tensor.contiguous().flatten().view(torch.uint8).numpy().copy()
    return torch.from_numpy(Guards(at_end).place(raw)).view(tensor.dtype).view(tensor.shape)


def to_nz(tensor, at_end=True):
    *outer, rows, columns = tensor.shape
    group = 32 // tensor.itemsize
    padded = torch.nn.functional.pad(tensor, (0, -columns % group, 0, -rows % 16))
    groups = padded.reshape(*outer, padded.shape[-2], padded.shape[-1] // group, group)
    memory = guarded(groups.transpose(-3, -2), at_end)
    *outer_strides, group_stride, row_stride, _ = memory.stride()
    return View(memory, tensor.shape, (*outer_strides, row_stride, group_stride), is_nz=True)


def from_nz(view):
    rows, columns = view.shape[-2:]
    return view.tensor.transpose(-3, -2).flatten(-2)[..., :rows, :columns]


class _Run:
    """Lays a case out in memory, with NaN wherever a kernel must neither read nor write."""

    def __init__(self, case):
        self.case = case
        self.generator = torch.Generator().manual_seed(case.seed)
        self.layouts = itertools.cycle(case.layouts)
        self.placed = itertools.count(case.seed)
        self.batch, self.longest_query = len(case.queries), max(case.queries)
        self.room = max(case.keys) + (3 if case.storage == "cache" else 0)
        self.pages = -(-self.room // case.page_size) + 1
        table = torch.randperm(self.batch * self.pages, generator=self.generator)
        self.table = table.view(self.batch, self.pages)

    def random(self, *shape):
        return torch.randn(shape, generator=self.generator).to(self.case.dtype).double()

    def broadcast_shape(self, axes):
        sizes = (self.batch, self.case.heads, self.longest_query, self.room)
        return [size if axis in axes else 1 for axis, size in zip("bhqk", sizes)]

    def guard(self, tensor):
        return guarded(tensor, at_end=next(self.placed) % 2)

    def place(self, tensor):
        layout = next(self.layouts)
        if layout == "nz":
            return to_nz(tensor, at_end=next(self.placed) % 2)
        memory = self.guard(tensor.permute(["bhtd".index(axis) for axis in layout]))
        return memory.permute([layout.index(axis) for axis in "bhtd"])

    def like_q(self, padded):
        return _pack(padded, self.case.queries) if self.case.packed else padded

    def like_k(self, padded, unused=math.nan):
        case = self.case
        if case.storage == "packed":
            return _pack(padded, case.keys)
        live = torch.arange(self.room)[:, None] < torch.tensor(case.keys).view(-1, 1, 1, 1)
        padded = padded.masked_fill(~live, unused)
        if case.storage != "paged":
            return padded
        spare = self.pages * case.page_size - self.room
        pages = torch.nn.functional.pad(padded, (0, 0, 0, spare), value=unused)
        pages = pages.unflatten(2, (self.pages, case.page_size)).transpose(1, 2).flatten(0, 1)
        return pages[self.table.flatten().argsort()]

    def index_fields(self):
        case, fields = self.case, {}
        if case.packed:
            fields["query_offsets"] = torch.tensor([0, *itertools.accumulate(case.queries)])
        if case.storage == "packed":
            fields["key_offsets"] = torch.tensor([0, *itertools.accumulate(case.keys)])
        if case.storage in ("cache", "paged"):
            fields["key_lengths"] = torch.tensor(case.keys)
        if case.storage == "paged":
            unused = torch.arange(self.pages) * case.page_size >= torch.tensor(case.keys)[:, None]
            fields["page_table"] = self.table.masked_fill(unused, -1)
        return {name: self.guard(indices.int()) for name, indices in fields.items()}

    def score_tensors(self):
        case, tensors = self.case, {}
        if case.mask is not None:
            tensors["mask"] = self.random(*self.broadcast_shape(case.mask)) > -0.7
        if case.bias is not None:
            tensors["bias"] = self.random(*self.broadcast_shape(case.bias))
        if case.alibi is not None:
            tensors["alibi_slopes"] = self.random(*self.broadcast_shape(case.alibi)[:2]).abs() / 16
        return tensors

    def check(self):
        case = self.case
        q = self.random(self.batch, case.heads, self.longest_query, case.head_size)
        k = self.random(self.batch, case.kv_heads, self.room, case.head_size)
        v = self.random(self.batch, case.kv_heads, self.room, case.value_size)
        options = self.score_tensors()
        types = {"mask": torch.bool, "bias": case.dtype, "alibi_slopes": torch.float32}
        fields = {name: self.guard(tensor.to(types[name])) for name, tensor in options.items()}
        fields |= self.index_fields() | {name: getattr(case, name) for name in _PLAIN_FIELDS}
        fields["q"] = self.place(self.like_q(q).to(case.dtype))
        fields["k"], fields["v"] = (self.place(self.like_k(x).to(case.dtype)) for x in (k, v))
        if case.dropout:
            shape = self.broadcast_shape("bhqk")
            options["keeps"] = dropout_keeps(case.seed + case.given_dropout, case.dropout, shape)
        if case.given_dropout:
            fields["dropout_mask"] = self.guard(options["keeps"])
        if "bias" in options:
            options["bias"] = options["bias"].expand(self.broadcast_shape("bhqk")).clone()
        leaves = [x.requires_grad_() for x in (q, k, v, options.get("bias")) if x is not None]

        out, lse, row_max, row_sum = reference(case, q, k, v, **options)
        wanted = {"out": out, "lse": lse}
        if case.row_statistics:
            wanted |= {"row_max": row_max, "row_sum": row_sum}
        wanted = {name: self.like_q(tensor) for name, tensor in wanted.items()}
        fields |= self.compare(_kernels.attention, fields, wanted)
        if case.backward:
            self.check_gradients(fields, out, lse, leaves)

    def check_gradients(self, fields, out, lse, leaves):
        d_out, d_lse = self.random(*out.shape), self.random(*lse.shape)
        fields["d_out"] = self.place(self.like_q(d_out).to(self.case.dtype))
        fields["d_lse"] = self.guard(self.like_q(d_lse).float())
        d_q, d_k, d_v, *d_bias = torch.autograd.grad([out, lse], leaves, [d_out, d_lse])
        wanted = {"d_q": self.like_q(d_q), "d_k": self.like_k(d_k, 0), "d_v": self.like_k(d_v, 0)}
        if d_bias and not self.case.packed and self.case.storage == "dense":
            wanted["d_bias"] = d_bias[0]
        self.compare(_kernels.attention_backward, fields, wanted)

    def compare(self, function, fields, wanted):
        outputs = {}
        for name, want in wanted.items():
            is_like_q = want.dim() == 4 and name != "d_bias"
            blank = torch.full(want.shape, math.nan)
            outputs[name] = (
                self.place(blank.to(self.case.dtype)) if is_like_q else self.guard(blank)
            )
        call(function, **fields, **outputs)
        for name, got in outputs.items():
            is_statistic = wanted[name].dim() == 3
            dtype = torch.float32 if is_statistic else self.case.dtype
            got = from_nz(got) if isinstance(got, View) else got
            assert_near(got, wanted[name].detach(), dtype, name)
        return outputs


_PLAIN_FIELDS = (
    *("causal", "bottom_right", "window_left", "window_right", "window_block"),
    *("soft_cap", "scale", "dropout", "seed", "splits"),
)


def _pack(padded, lengths):
    return torch.cat([row[:, :length] for row, length in zip(padded, lengths)], 1)[None]
