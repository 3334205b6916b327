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
    appends: bool = False  # Each query brings a new key to the cache.
    layouts: tuple = ("bhtd",)  # Taken in turn by the tensors: an order of axes, or "nz".
    causal: bool = False
    bottom_right: bool = False
    window_left: int = 0
    window_right: int = 0
    window_block: int = 0
    mask: str | None = None  # The axes, of "bhqk", that do not broadcast; likewise the next two.
    bias: str | None = None
    alibi: str | None = None
    gaps: bool = False  # The mask and the bias also hide runs of keys, and whole queries.
    blocks: str | None = None  # The axes, of "bh", along which a random block mask varies.
    block_size: tuple = (16, 16)
    soft_cap: float = 0.0
    scale: float = 0.0
    dropout: float = 0.0
    given_dropout: bool = False
    row_statistics: bool = False
    splits: int = 0
    backward: bool = False
    seed: int = 0

    def check(self):
        """Right with garbage in all that is hidden, and to the bit the same as without."""
        spoiled, clean = (_Run(self, spoils).check() for spoils in (True, False))
        torch.testing.assert_close(spoiled, clean, rtol=0, atol=0)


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


def _lengths(lengths):
    return torch.tensor(lengths).view(-1, 1, 1, 1)


def _positions(case):
    shift = (_lengths(case.keys) - _lengths(case.queries)) * case.bottom_right
    return torch.arange(max(case.queries))[:, None] + shift


def _visible(case, room, mask):
    position, key = _positions(case), torch.arange(room)
    visible = torch.arange(max(case.queries))[:, None] < _lengths(case.queries)
    visible = visible & (key < _lengths(case.keys))
    block = case.window_block or 1
    distance = position // block - key // block
    if case.causal:
        visible = visible & (key <= position)
    if case.window_left:
        visible = visible & (distance < case.window_left)
    if case.window_right:
        visible = visible & (-distance < case.window_right)
    return visible if mask is None else visible & mask


def reference(case, q, k, v, mask=None, bias=None, alibi_slopes=None, keeps=None):
    """Attention by its definition, on padded float64 tensors: out, lse, row_max and row_sum."""
    k, v = (x.repeat_interleave(case.heads // case.kv_heads, 1) for x in (k, v))
    scores = q @ k.mT * (case.scale or case.head_size**-0.5)
    if case.soft_cap:
        scores = case.soft_cap * torch.tanh(scores / case.soft_cap)
    if alibi_slopes is not None:
        distance = (_positions(case) - torch.arange(k.shape[2])).abs()
        scores = scores - alibi_slopes[..., None, None] * distance
    if bias is not None:
        scores = scores + bias
    scores = scores.masked_fill(~_visible(case, k.shape[2], mask), -math.inf)

    peak = torch.nn.functional.pad(scores.detach(), (0, 1), value=-math.inf).amax(-1)
    weights = (scores - peak.nan_to_num(neginf=0)[..., None]).exp()
    total = weights.sum(-1)
    divisor = total.masked_fill(total == 0, 1)
    weights = weights / divisor[..., None]
    if keeps is not None:
        weights = weights * keeps / (1 - case.dropout)
    return weights @ v, peak + divisor.log(), peak, total


def with_garbage(tensor, hidden, generator):
    """Fills what is `hidden` with NaN, an infinity, the largest number or random bits.

    A row holds one kind only: a maximum ignores NaN, so a NaN in every row could conceal a fault.
    """
    kinds = torch.tensor([math.nan, math.inf, -math.inf, torch.finfo(tensor.dtype).max, 0])
    rows = kinds[torch.randint(len(kinds), hidden.shape, generator=generator)].to(tensor.dtype)
    bits = torch.randint(256, (tensor.nbytes,), generator=generator, dtype=torch.uint8)
    noise = bits.view(tensor.dtype).view(tensor.shape) if tensor.numel() else tensor
    return torch.where(hidden, torch.where(rows == 0, noise, rows), tensor)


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
    """Lays a case out in memory, with NaN wherever a kernel must neither read nor write.

    If it `spoils`, the data that is there but hidden is garbage, as are its page numbers.
    """

    def __init__(self, case, spoils):
        self.case, self.spoils = case, spoils
        self.garbage = torch.Generator().manual_seed(case.seed)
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

    def spoiled(self, tensor, hidden, dtype=None):
        tensor = tensor.to(dtype or self.case.dtype)
        return with_garbage(tensor, hidden, self.garbage) if self.spoils else tensor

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
        live = torch.arange(self.room)[:, None] < _lengths(case.keys)
        padded = padded.masked_fill(~live, unused)
        if case.storage != "paged":
            return padded
        spare = self.pages * case.page_size - self.room
        pages = torch.nn.functional.pad(padded, (0, 0, 0, spare), value=unused)
        pages = pages.unflatten(2, (self.pages, case.page_size)).transpose(1, 2).flatten(0, 1)
        return pages[self.table.flatten().argsort()]

    def page_table(self, needed_keys):
        slots = self.pages * self.case.page_size
        needed = torch.nn.functional.pad(needed_keys.any(1)[..., 0], (0, slots - self.room))
        needed = needed.view(self.batch, self.pages, -1).any(-1)
        wild = torch.tensor([-1, 0, self.table.numel(), 2**31 - 1, -(2**31)])
        wild = wild[torch.randint(len(wild), needed.shape, generator=self.garbage)]
        return torch.where(needed, self.table, wild) if self.spoils else self.table

    def index_fields(self, needed_keys):
        case, fields = self.case, {}
        if case.packed:
            fields["query_offsets"] = torch.tensor([0, *itertools.accumulate(case.queries)])
        if case.storage == "packed":
            fields["key_offsets"] = torch.tensor([0, *itertools.accumulate(case.keys)])
        if case.storage in ("cache", "paged"):
            fields["key_lengths"] = torch.tensor(case.keys)
        if case.storage == "paged":
            fields["page_table"] = self.page_table(needed_keys)
        return {name: self.guard(indices.int()) for name, indices in fields.items()}

    def gaps(self, axes):
        """A fifth of the queries, and a third of the keys in runs that can cover a page."""
        batch, heads, queries, keys = self.broadcast_shape(axes)
        if not self.case.gaps:
            return torch.tensor(False)
        run = max(self.room // 5, 1)
        in_run = (self.random(batch, 1, 1, keys) < -0.4)[..., torch.arange(keys) // run]
        is_blind = self.random(batch, heads, queries, 1) < -0.8
        return (in_run & (keys > 1)) | (is_blind & (queries > 1))

    def score_tensors(self):
        case, tensors = self.case, {}
        if case.mask is not None:
            mask = self.random(*self.broadcast_shape(case.mask)) > -0.7
            tensors["mask"] = mask & ~self.gaps(case.mask)
        if case.bias is not None:
            bias = self.random(*self.broadcast_shape(case.bias))
            tensors["bias"] = bias.masked_fill(self.gaps(case.bias), -math.inf)
        if case.alibi is not None:
            tensors["alibi_slopes"] = self.random(*self.broadcast_shape(case.alibi)[:2]).abs() / 16
        return tensors

    def block_mask(self, mask):
        """The fields of a block mask, and the dense mask that it and `mask` amount to."""
        rows, columns = self.case.block_size
        *outer, queries, keys = self.broadcast_shape(self.case.blocks + "qk")
        shape = (*outer, -(-queries // rows), -(-keys // columns))
        kinds = torch.randint(3, shape, generator=self.generator)
        fields = {"block_queries": rows, "block_keys": columns}
        for kind, name in (1, "partial"), (2, "full"):
            order = (kinds == kind) + torch.rand(shape, generator=self.generator)
            fields[f"{name}_counts"] = self.guard((kinds == kind).sum(-1).int())
            fields[f"{name}_blocks"] = self.guard(order.argsort(descending=True).int())
        kinds = kinds[:, :, torch.arange(queries) // rows][..., torch.arange(keys) // columns]
        return fields, (kinds == 2) | ((kinds == 1) & mask)

    def key_fields(self, k, v, visible):
        case, fields = self.case, {}
        seen = visible.any(2).unflatten(1, (case.kv_heads, -1)).any(2)[..., None]
        first_new = _lengths(case.keys) - _lengths(case.queries) * case.appends
        key = torch.arange(self.room)[:, None]
        is_new = (first_new <= key) & (key < _lengths(case.keys))
        for name, tensor in ("k", k), ("v", v):
            tensor = self.spoiled(tensor, ~seen)
            if case.appends:
                new = (first_new + key[: self.longest_query]).clamp(max=self.room - 1)
                fields[f"new_{name}"] = self.place(self.like_q(tensor.take_along_dim(new, 2)))
            fields[name] = self.place(self.like_k(self.spoiled(tensor, is_new)))
        return fields | self.index_fields(seen | is_new)

    def check(self):
        """Compares the outputs with the reference, and returns them."""
        case = self.case
        q = self.random(self.batch, case.heads, self.longest_query, case.head_size)
        k = self.random(self.batch, case.kv_heads, self.room, case.head_size)
        v = self.random(self.batch, case.kv_heads, self.room, case.value_size)
        options = self.score_tensors()
        types = {"mask": torch.bool, "bias": case.dtype, "alibi_slopes": torch.float32}
        fields = {name: tensor.to(types[name]) for name, tensor in options.items()}
        lists = {}
        if case.blocks is not None:
            lists, options["mask"] = self.block_mask(options.get("mask", True))
        visible = _visible(case, self.room, options.get("mask")).expand(-1, case.heads, -1, -1)
        if "bias" in options:
            bias = options["bias"]
            fields["bias"] = self.spoiled(bias, visible.sum_to_size(bias.shape) == 0)
            visible = visible & (bias != -math.inf)
        is_blind = ~visible.any(3, keepdim=True)
        fields = {name: self.guard(tensor) for name, tensor in fields.items()}
        fields["q"] = self.place(self.like_q(self.spoiled(q, is_blind)))
        fields |= self.key_fields(k, v, visible) | lists
        fields |= {name: getattr(case, name) for name in _PLAIN_FIELDS}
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
        outputs = self.compare(_kernels.attention, fields, wanted)
        if case.backward:
            outputs |= self.check_gradients(fields | outputs, out, lse, leaves, is_blind)
        return {name: _plain(output) for name, output in outputs.items()}

    def check_gradients(self, fields, out, lse, leaves, is_blind):
        d_out, d_lse = self.random(*out.shape), self.random(*lse.shape)
        fields["d_out"] = self.place(self.like_q(self.spoiled(d_out, is_blind)))
        fields["d_lse"] = self.guard(
            self.like_q(self.spoiled(d_lse, is_blind[..., 0], torch.float))
        )
        d_q, d_k, d_v, *d_bias = torch.autograd.grad([out, lse], leaves, [d_out, d_lse])
        wanted = {"d_q": self.like_q(d_q), "d_k": self.like_k(d_k, 0), "d_v": self.like_k(d_v, 0)}
        case = self.case
        if d_bias and not case.packed and case.storage == "dense" and case.blocks is None:
            wanted["d_bias"] = d_bias[0]
        return self.compare(_kernels.attention_backward, fields, wanted)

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
            assert_near(_plain(got), wanted[name].detach(), dtype, name)
        return outputs


_PLAIN_FIELDS = (
    *("causal", "bottom_right", "window_left", "window_right", "window_block"),
    *("soft_cap", "scale", "dropout", "seed", "splits"),
)


def _plain(tensor):
    return from_nz(tensor) if isinstance(tensor, View) else tensor


def _pack(padded, lengths):
    return torch.cat([row[:, :length] for row, length in zip(padded, lengths)], 1)[None]
