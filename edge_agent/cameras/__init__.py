"""Sources of frames: every kind of camera, and a feed that reopens one after a failure."""
