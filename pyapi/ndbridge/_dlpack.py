"""Exchange with other array libraries."""

__all__: list[str] = []
