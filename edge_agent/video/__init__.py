"""All that remembers a camera's earlier frames: change detection, tracks, appearances, states and counts."""
