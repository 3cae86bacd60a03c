"""The option `spread`: the most likely centres, spreads and powers of scattered sources."""
