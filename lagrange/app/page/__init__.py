"""One self-contained web page of a solve: the result, its pictures and the derivation."""
