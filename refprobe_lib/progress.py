"""Progress bars. They go to stderr, which nbval and stored notebooks leave out."""

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar to use in a `with` block. Work that ends within a second shows none."""
    return tqdm(desc=label, total=total, initial=done, unit=f" {unit}", delay=1, mininterval=1, ncols=100)
