"""The headline table as a picture."""

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.search import best


def draw(table, path, machine):
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    axes = figure.subplots()
    ours = [times["nearkin"] for times in table.values()]
    peers = [
        best({name: time for name, time in times.items() if name != "nearkin"}) for times in table.values()
    ]
    leads = [time / own for own, (_, time) in zip(ours, peers, strict=True)]
    bars = axes.barh([str(case) for case in table], leads, color="#0072B2", height=0.6)
    labels = [f"{lead:.1f}x {name}" for lead, (name, _) in zip(leads, peers, strict=True)]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.axvline(1, color="#D55E00", linewidth=1)
    axes.set(xlim=(0, 1.45 * max(leads)), xlabel="Times as fast as the fastest peer (the line is 1x)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Build plus query: {machine}", fontsize=11)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "nearkin"}):
        figure.savefig(path, metadata={"Date": None})
