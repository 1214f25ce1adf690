"""Which encoders a model uses."""

PRESETS = {
    "fast": ("mobilenetv3-small@136",),
    "balanced": ("mobilenetv3-large@148",),
    "accurate": ("dinov2-small@112", "mobilenetv3-large@200"),
}
DEFAULT_PRESET = "balanced"
TEACHER = "dinov2-small@126"
