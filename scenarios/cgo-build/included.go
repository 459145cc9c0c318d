//go:build included

package main

// #include "helper.c"
import "C"
