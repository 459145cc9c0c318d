//go:build included

int helper(void) { return 1; }
