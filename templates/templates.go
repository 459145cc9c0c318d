// Package templates holds the pages' templates and their style sheet.
package templates

import "embed"

// FS has the Markdown templates, from which the HTML is made too, and the HTML's frame.
//
//go:embed *.tmpl style.css report.js
var FS embed.FS
