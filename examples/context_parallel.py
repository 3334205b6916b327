"""Causal attention over a sequence that is spread across processes.

Each process keeps its queries, while keys and values travel around a ring. The partial results are
merged by their log-sum-exps, so a process never holds more than two chunks of keys.

    python examples/context_parallel.py                        two processes on this machine
    torchrun --nnodes N ... examples/context_parallel.py       any number, anywhere
"""

import os
import tempfile

import torch
import torch.distributed as dist

import tdkit


def ring_attention(q, k, v):
    """Takes and returns this process's chunk of the sequence, as [batch, tokens, heads, size]."""
    rank, size = dist.get_rank(), dist.get_world_size()
    chunk, merged = torch.stack([k, v]), None
    for step in range(size):
        # The next chunk travels while this one is used.
        arriving, transfers = torch.empty_like(chunk), []
        if step + 1 < size:
            transfers = [
                dist.isend(chunk, (rank + 1) % size),
                dist.irecv(arriving, (rank - 1) % size),
            ]
        if step <= rank:  # Later chunks are hidden from every query here.
            part = tdkit.flash_attn_func(q, *chunk, causal=step == 0, return_attn_probs=True)[:2]
            merged = tdkit.merge_attention(*map(torch.stack, zip(merged, part))) if merged else part
        for transfer in transfers:
            transfer.wait()
        chunk = arriving
    return merged[0]


def main():
    rank, size = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)  # Every process makes the whole sequence, only to check its part.
    q, k, v = (torch.randn(1, 300 * size, heads, 64) for heads in (8, 2, 2))
    out = ring_attention(*(x.chunk(size, 1)[rank] for x in (q, k, v)))

    whole = tdkit.flash_attn_func(q, k, v, causal=True)
    difference = (out - whole.chunk(size, 1)[rank]).abs().max().item()
    print(f"process {rank} of {size} differs from a single process by {difference:.1e}", flush=True)
    assert difference < 1e-5
    dist.destroy_process_group()


def start_locally(rank, size, meeting_place):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{meeting_place}", rank=rank, world_size=size)
    main()


if __name__ == "__main__":
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
        main()
    else:
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.spawn(start_locally, (2, f"{folder}/store"), nprocs=2)
