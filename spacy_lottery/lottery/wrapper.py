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

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Optimizer.__slots__:
            setattr(self.inner, name, value)
        else:
            super().__setattr__(name, value)

    def step_schedules(self) -> None:
        self.inner.step_schedules()
