package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// version is set by the linker in a release.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	built := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = cmp.Or(info.Main.Version, built)
	}
	fmt.Println("hooklog", cmp.Or(version, built))
	return nil
}
