// Compares the Ps that the runtime chose with the CPUs that it can see.
package main

import (
	"fmt"
	"runtime"
)

func main() {
	cpus, procs := runtime.NumCPU(), runtime.GOMAXPROCS(0)
	fmt.Printf("cpus=%d\ngomaxprocs=%d\ncpus_without_a_p=%d\n", cpus, procs, cpus-procs)
}
