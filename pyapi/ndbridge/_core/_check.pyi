from typing import Any

def on_event(
    skipped: set[int], handler: Any, interrupts: list[BaseException], /, *event: Any
) -> None: ...
