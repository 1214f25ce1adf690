"""An iPhone's Live Photo is a still and a short video of one name. The still counts, and the video goes with it."""

from pathlib import Path

_STILLS, _VIDEO = (".heic", ".jpg", ".jpeg"), ".mov"


def live_photo_partners(path: Path) -> list[Path]:
    """Give the files beside `path` that make a Live Photo with it. `path` itself need not exist."""
    suffix = path.suffix.lower()
    wanted = _STILLS if suffix == _VIDEO else (_VIDEO,) if suffix in _STILLS else ()
    # A disk that ignores case finds one file under both spellings.
    spellings = ([path.with_suffix(other.upper()), path.with_suffix(other)] for other in wanted)
    return [found for both in spellings if (found := next(filter(Path.is_file, both), None))]


def is_live_video(path: Path) -> bool:
    """Whether this is the video of a Live Photo. One that is parted from its still counts as photos by itself."""
    return path.suffix.lower() == _VIDEO and bool(live_photo_partners(path))


def live_videos(still: Path) -> list[Path]:
    """Give the Live Photo video that must move whenever this still does, as a list of one or none."""
    return [other for other in live_photo_partners(still) if other.suffix.lower() == _VIDEO]
