//go:build !unix

package agent

import "time"

// processCPU is not known here, so every late look is taken for a suspension.
func processCPU() time.Duration { return 0 }
