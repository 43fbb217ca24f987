"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot move the cursor or retitle a window."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
