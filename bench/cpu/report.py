"""Outcomes as Markdown tables and as a chart."""

import statistics
from pathlib import Path

from method import OURS, Outcome

COLUMNS = ["Case", "tdkit, ms", "Of the FMA limit", "Fastest peer", "Its ms", "Speed-up (spread)"]


def table_row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table_head(columns: list[str]) -> str:
    return table_row(columns) + "\n" + "|---" * len(columns) + "|"


def speedup(outcome: Outcome) -> float:
    return statistics.median(outcome.speedups(outcome.fastest_peer))


def outcome_row(outcome: Outcome) -> str:
    def milliseconds(name: str) -> str:
        return f"{1e3 * statistics.median(outcome.seconds[name]):.1f}"

    peer = outcome.fastest_peer
    ratios = outcome.speedups(peer)
    share = f"{statistics.median(outcome.shares_of_limit(OURS)):.0%}" if outcome.flops else ""
    ratio = f"{speedup(outcome):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"
    return table_row([outcome.name, milliseconds(OURS), share, peer, milliseconds(peer), ratio])


def mean_row(outcomes: list[Outcome]) -> str:
    mean = statistics.geometric_mean(map(speedup, outcomes))
    return table_row(["Geometric mean", "", "", "", "", f"{mean:.2f}x"])


def draw_chart(outcomes: list[Outcome], title: str, path: Path) -> None:
    """Each library's share of the FMA limit. Of ONNX Runtime's operators, the fastest counts."""
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tdkit"})
    from matplotlib import pyplot

    libraries = {
        OURS: (OURS, "#d1495b"),
        "PyTorch": ("PyTorch", "#30638e"),
        "ONNX Runtime": ("ORT", "#00798c"),
        "OpenVINO": ("OpenVINO", "#8d96a3"),
    }
    figure, axes = pyplot.subplots(figsize=(9, 3.2), layout="constrained")
    for place, (label, (prefix, colour)) in enumerate(libraries.items()):
        shares = [
            max(
                100 * statistics.median(outcome.shares_of_limit(name))
                for name in outcome.seconds
                if name.startswith(prefix)
            )
            for outcome in outcomes
        ]
        positions = [case + 0.2 * (place - 1.5) for case in range(len(outcomes))]
        bars = axes.bar(positions, shares, 0.19, label=label, color=colour)
        axes.bar_label(bars, fmt="%.0f", fontsize=7)
    axes.set_xticks(range(len(outcomes)), [outcome.name for outcome in outcomes])
    axes.set(ylim=(0, 100), ylabel="% of the FMA limit", title=title)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(libraries), frameon=False)
    figure.savefig(path, metadata={"Date": None})
