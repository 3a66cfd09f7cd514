"""A pair of bars for each race. Each pair has its own scale, on which the slower side fills the width."""

from html import escape

from benchmarks.report import Race

WIDTH, MARGIN, LONGEST_BAR, ROW_HEIGHT = 780, 16, 420, 66
PEER_COLOUR, OWN_COLOUR = "#a8b0b9", "#c8321e"


def bar(top: int, share: float, colour: str, text: str) -> str:
    length = max(share * LONGEST_BAR, 1)
    return (
        f'<rect x="{MARGIN}" y="{top}" width="{length:.1f}" height="14" fill="{colour}"/>'
        f'<text x="{MARGIN + length + 6:.1f}" y="{top + 11}">{escape(text)}</text>'
    )


def draw(races: list[Race]) -> str:
    height = MARGIN + ROW_HEIGHT * len(races)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif"'
        ' font-size="12" fill="#1f2328">',
        "<title>Wall time of rockpack and its peers; shorter is better</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
    ]
    for index, race in enumerate(races):
        top = MARGIN + ROW_HEIGHT * index
        slower = max(race.seconds, race.peer_seconds)
        title = escape(race.text.replace("`", ""))
        lines += [
            f'<text x="{MARGIN}" y="{top + 10}" font-weight="bold">{title}</text>',
            bar(top + 17, race.peer_seconds / slower, PEER_COLOUR, f"{race.peer}, {race.peer_seconds:.1f} s"),
            bar(top + 34, race.seconds / slower, OWN_COLOUR, f"rockpack, {race.seconds:.1f} s"),
        ]
    return "\n".join([*lines, "</svg>\n"])
