"""What a search may try."""

from dataclasses import dataclass, field
from typing import Any

from gaitray.keys import key_names


@key_names("Dimension", "choices", "low", "high", "log", "when", "unless")
@dataclass(frozen=True, kw_only=True)
class Dimension:
    """The values of one setting: `choices`, or a range, of integers if `low` is one."""

    choices: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    # Searched only while each of these earlier settings has one of the listed values,
    when: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    unless: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # and none of these has

    def applies(self, settings: dict[str, Any]) -> bool:
        barred = any(settings[name] in values for name, values in self.unless.items())
        return not barred and all(settings[name] in values for name, values in self.when.items())

    def holds(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return value is not None and self.low <= value <= self.high


Space = dict[str, Dimension]


def frozen(value: Any) -> Any:
    """Turns JSON's lists back into the tuples that settings hold."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value
