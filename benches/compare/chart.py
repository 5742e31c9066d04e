"""Draws rates as panels of horizontal bars."""

from xml.sax.saxutils import escape

PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 440, 185, 185, 20


def short(rate: float) -> str:
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if rate >= 0.9995 * size:
            return f"{rate / size:.3g}{unit}"
    return f"{rate:.0f}"


def svg(panels: dict[str, dict[str, float]], caption: str) -> str:
    """Two panels to a row. Each has its own linear scale, which starts at zero."""
    panel_height = ROW_HEIGHT * (max(map(len, panels.values())) + 2)
    height = panel_height * ((len(panels) + 1) // 2) + 30
    parts = [f'<text x="10" y="{height - 12}" fill="#555">{escape(caption)}</text>']
    for index, (title, rates) in enumerate(panels.items()):
        left, top = 10 + index % 2 * PANEL_WIDTH, 24 + index // 2 * panel_height
        parts.append(f'<text x="{left}" y="{top}" font-weight="bold">{escape(title)}</text>')
        for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda item: -item[1]), 1):
            x, y = left + LABEL_WIDTH, top + row * ROW_HEIGHT
            width = max(1, BAR_WIDTH * rate / max(rates.values()))
            colour = "#0b6bcb" if name == "gpufeed" else "#dde1e6" if "limit" in name else "#8d96a0"
            parts += [
                f'<text x="{x - 6}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{x}" y="{y - 11}" width="{width:.0f}" height="14" fill="{colour}"/>',
                f'<text x="{x + width + 5:.0f}" y="{y}">{short(rate)}</text>',
            ]
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL_WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])
