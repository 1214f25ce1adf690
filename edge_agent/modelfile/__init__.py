"""The `.falcn` file: a ZIP of a manifest and of parts that are named by their content."""
