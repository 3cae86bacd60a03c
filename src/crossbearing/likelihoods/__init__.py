"""One file a signal model: each scores many candidates, and never chooses them."""
