"""Estimates in words, so that a chapter's prose follows its run."""

from typing import Any


def compared(gain: Any) -> str:
    """A difference of shares (`value`, `low`, `high`), worded to stand between the two things compared."""
    points = f"{100 * gain.value:+.1f} points"
    if not gain.low <= gain.high:  # one document gives no interval
        return f"{points}, with no interval, against"
    if gain.low <= 0 <= gain.high:
        interval = f"95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f}"
        return f"not clearly different ({points}, {interval}) from"
    low, high = sorted(abs(100 * share) for share in (gain.low, gain.high))
    side = "above" if gain.value > 0 else "below"
    return f"{abs(100 * gain.value):.1f} points (95% interval {low:.1f} to {high:.1f}) {side}"
