"""Range checks for settings."""

MAX_SIZE = 1024  # pixels


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Each named setting, or each of its items, must be None or lie in its closed range."""
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        for item in value if isinstance(value, tuple | list) else [value]:
            if item is not None and not low <= item <= high:
                raise ValueError(f"{name} must be between {low:g} and {high:g}, not {item}")
