"""The connection to the broker: its settings, and a link that reconnects by itself."""
