"""One card for each pretrained encoder, beside its graph without weights. Installed as `falcn_models`."""
