"""How the user wants the work done."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal

from exactbayes import limits
from exactbayes.errors import InputError, LimitError


@dataclass(frozen=True)
class Settings:
    """`arithmetic` is "auto" for exact answers wherever their predicted cost is reasonable."""

    digits: int = 6
    arithmetic: Literal["auto", "exact", "numeric"] = "auto"
    max_memory: int = limits.MEMORY_BYTES
    executor: Executor | None = None

    def __post_init__(self) -> None:
        if self.digits < 1:
            raise InputError(f"an answer cannot have {self.digits} digits", cure="ask for 1 or more")
        if self.digits > limits.DIGITS:
            raise LimitError(f"at most {limits.DIGITS:,} digits can be asked for", cure="the exact value has them all")
