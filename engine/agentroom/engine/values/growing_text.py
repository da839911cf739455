"""A text that arrives in pieces."""


class GrowingText:
    """A list of streamed words would take seven times the memory of their letters."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def append(self, piece: str) -> None:
        self._bytes += piece.encode(errors="surrogatepass")

    def __str__(self) -> str:
        return self._bytes.decode(errors="surrogatepass")
