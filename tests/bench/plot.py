"""Draws how each row stands to its target."""

COLOURS = {"cuda": "#009e73", "opencl": "#e69f00", "vulkan": "#d55e00", "cpu": "#0072b2"}


def draw(rows, path):
    """Only the ratios that are better when higher, since the others have no common scale."""
    from matplotlib.figure import Figure

    groups = {}
    for row in rows:
        if not row.is_ceiling:
            groups.setdefault(f"{row.work} / {row.baseline.split(',')[0]}", []).append(row)
    figure = Figure(figsize=(8, 1 + 0.16 * sum(1 + len(group) for group in groups.values())))
    axes, bars, ticks, place = figure.subplots(), {}, [], 0
    for group in groups.values():
        ticks.append(place + (len(group) - 1) / 2)
        for row in group:
            backend = row.device.split(":")[0]
            bars[backend] = axes.barh(place, min(row.value, 2.1), 0.9, color=COLOURS[backend])
            axes.text(
                min(max(row.value, row.target), 2.1) + 0.02,
                place,
                f"{row.value:.2f}",
                va="center",
                size=7,
            )
            (bars["target"],) = axes.plot(row.target, place, "k|", markersize=9)
            place += 1
        place += 1
    axes.set_yticks(ticks, groups, size=8)
    axes.set(xlabel="gpud's speed over the baseline's", xlim=(0, 2.3), ylim=(place, -1))
    axes.legend(bars.values(), bars, fontsize=8)
    figure.savefig(path, bbox_inches="tight", dpi=90)
