"""The base of optimizers that add something to another one."""

from typing import Any

from thinc.api import Optimizer


class Wrapper(Optimizer):
    """spaCy accepts only subclasses of `Optimizer`. All settings and state stay in `inner`."""

    def __init__(self, inner: Optimizer) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        if name == "inner":  # while being unpickled
            raise AttributeError(name)
        return getattr(self.inner, name)

    def step_schedules(self) -> None:
        self.inner.step_schedules()
