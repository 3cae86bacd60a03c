"""Sources followed from block to block."""
