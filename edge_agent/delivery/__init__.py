"""Getting every event to the broker, in order, whatever fails on the way."""
