// Package web holds the built app.
package web

import "embed"

// Files has the app in its folder dist.
//
//go:embed all:dist
var Files embed.FS
