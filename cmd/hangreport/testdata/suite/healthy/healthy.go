package healthy

func Double(n int) int { return 2 * n }
