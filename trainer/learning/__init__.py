"""Pure learning code: arrays in, arrays out."""
