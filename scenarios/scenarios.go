// Package scenarios is the built-in catalogue: ordinary programs that misbehave
// in one known way, each in a folder with its scenario.json and its text.
package scenarios

import "embed"

// FS holds a folder for each scenario, and the claims that their checks bear on.
//
//go:embed */* claims.json
var FS embed.FS
