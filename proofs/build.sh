#!/bin/sh
# Builds this side's drover. Its own packages are compiled afresh for each worktree, so they go without optimization.
exec go build $(cat .build-flags) -gcflags='github.com/drover-dev/drover/...=-N -l -dwarf=false' -ldflags='-s -w' -o "$SCRATCH/drover" ./cmd/drover
