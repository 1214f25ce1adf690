"""All that remembers a camera's earlier frames: change detection, background subtraction and tracking."""
