"""Which inputs drive a model's output."""

__all__: list[str] = []
