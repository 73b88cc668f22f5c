"""The text behind the kernel's slots: sizes, refs, rendering, and the step being made."""
