"""What every compiled kernel stands on: vector arithmetic, scratch memory and threads."""
