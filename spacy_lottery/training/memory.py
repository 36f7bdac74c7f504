"""Settings of the process that keep training on a CPU from waiting for fresh memory."""

import ctypes
import os
import platform


def keep_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, 2**31 - 1)


def keep_few_kernels() -> None:
    """Have oneDNN remember one step's shapes. It reads this at the process's first bf16 product.

    Nearly every batch has new ones, and a thousand stale kernels split up the freed memory.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
