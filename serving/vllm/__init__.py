"""One server's life: preflight, weights, launch and canary."""
