"""The figures' colours. They are drawn in the light ones, which are then swapped for the dark."""

_PAIRS = {
    "paper": ("#ffffff", "#1a1e25"),
    "ink": ("#1c2330", "#e4e8ef"),
    "quiet": ("#5b6575", "#9ca6b6"),
    "rule": ("#e3e6ec", "#2e3540"),
    "blue": ("#2563c9", "#6ea4f7"),
    "orange": ("#d9700f", "#f5a453"),
    "green": ("#178050", "#52c78f"),
    "purple": ("#7d4fc4", "#b596ee"),
    "red": ("#c4372f", "#f2837b"),
    "teal": ("#0d93a6", "#4fcbdc"),
    "gold": ("#9c8400", "#dbc751"),
    "pink": ("#cc4f9b", "#ee93c9"),
    "grey": ("#8891a0", "#808a9a"),
}

LIGHT = {name: light for name, (light, _) in _PAIRS.items()}
DARK_FOR_LIGHT = dict(_PAIRS.values())
CYCLE = [LIGHT[n] for n in ("blue", "orange", "green", "purple", "red", "teal", "gold", "pink")]
