// Package handbook builds the handbook.
package handbook

// A Handbook is all that the pages show.
type Handbook struct{}
