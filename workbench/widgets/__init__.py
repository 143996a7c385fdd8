"""The views. They read plans and traces, and never ask which form of pipeline made them."""
