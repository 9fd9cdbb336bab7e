"""The headline ratios as an SVG bar chart, on a logarithmic axis."""

import math
from html import escape

LEFT, DOUBLING, ROW = 430, 75, 22
FONT = 'font-family="sans-serif" font-size="13"'
COLOURS = {"vllm": "#2b6cb0", "sglang": "#c05621", "grammar": "#2f855a"}


def draw(results):
    bars = [
        ("grammar" if suite in ("grammar", "masks") else release.partition("==")[0], row)
        for (suite, release), rows in results.items()
        for row in rows
        if row.is_headline
    ]
    bars.sort(key=lambda bar: list(COLOURS).index(bar[0]))
    height = ROW * len(bars) + 60
    parts = [f'<text x="{LEFT}" y="18" font-weight="bold">Stock CPU time / plugin CPU time</text>']
    for power in range(5):
        x = LEFT + power * DOUBLING
        parts.append(f'<line x1="{x}" x2="{x}" y1="28" y2="{height - 24}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{height - 8}" text-anchor="middle">{2**power}x</text>')
    for index, (group, row) in enumerate(bars):
        y, width = 32 + index * ROW, math.log2(row.ratio) * DOUBLING
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(f"{group}: {row.name}")}</text>',
            f'<rect x="{LEFT + min(width, 0):.0f}" y="{y}" width="{abs(width):.0f}" height="16" '
            f'fill="{COLOURS[group]}"/>',
            f'<text x="{LEFT + max(width, 0) + 6:.0f}" y="{y + 13}">{row.ratio:.1f}x</text>',
        ]
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{height}" {FONT}>'
    return "\n".join([frame, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
