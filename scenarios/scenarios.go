// Package scenarios is the built-in catalogue: ordinary programs that misbehave
// in one known way, each in a folder with its scenario.json.
package scenarios

import "embed"

// FS holds a folder for each scenario.
//
//go:embed */*
var FS embed.FS
