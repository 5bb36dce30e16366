"""Progress bars. They go to stderr, which nbval and stored notebooks leave out."""

from threading import Timer

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar to use in a `with` block. Work that ends within a second shows none."""
    bar = tqdm(desc=label, total=total, initial=done, unit=f" {unit}", delay=1, mininterval=1, ncols=100)
    # tqdm draws only when updated, so one long step would first show at 100%. A closed bar ignores this.
    nudge = Timer(1.1, bar.update, [0])
    nudge.daemon = True
    nudge.start()
    return bar
