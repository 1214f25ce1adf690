"""The whole job on one machine, with sample photos, a simulated camera and an embedded broker."""
