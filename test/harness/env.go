package harness

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// Env holds environment variables for the binary. An empty value unsets one.
type Env map[string]string

// with returns a copy of env in which later values replace earlier ones.
func (env Env) with(overrides ...Env) Env {
	merged := Env{}
	maps.Copy(merged, env)
	for _, override := range overrides {
		maps.Copy(merged, override)
	}
	return merged
}

// environ lays env over the tests' own environment, less the Hooklog settings
// that a developer may have exported for a real instance.
func (env Env) environ() []string {
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, overridden := env[name]
		return overridden || strings.HasPrefix(name, "HOOKLOG_")
	})
	for name, value := range env {
		if value != "" {
			environ = append(environ, name+"="+value)
		}
	}
	// By default the race detector sleeps for a second at every exit.
	return append(environ, "GORACE=atexit_sleep_ms=0")
}
