"""The built-in models: text files that go the same way as a user's."""

from pathlib import Path


def built_ins() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.opt")))
