"""The FALCN paper's tables."""
