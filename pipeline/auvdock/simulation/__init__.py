"""Many vehicles at once, in compiled C, and the one closed loop that flies them."""
