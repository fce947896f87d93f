"""How a monitor's finding goes into a result."""

from exactprob.stats.monitors import Fault
from exactprob.stats.rule import Bounds


def fault_note(event: str, fault: Fault) -> str:
    due = f"{fault.due:,.0f}" if fault.due >= 10 else f"{fault.due:.2g}"
    return f"{event}: due {due} times, seen {fault.seen:,}."


def with_fault(bounds: Bounds, fault: Fault | None) -> Bounds:
    """The distance is at least the gap in any one event."""
    if fault is not None:
        bounds.low[-1] = bounds.low[-1].clip(fault.gap)
        bounds.high[-1] = bounds.high[-1].clip(fault.gap)
    return bounds
