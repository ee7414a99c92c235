package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// bindOptions adds the flags that drivers declare. They read them from the
// environment, so the run's view of it gains the flags' values.
func (r *run) bindOptions(flags *pflag.FlagSet) {
	values := map[string]func() string{}
	for _, d := range r.drivers {
		for _, option := range d.Options {
			if flags.Lookup(option.Name) != nil {
				continue // several drivers may declare one
			}
			if option.NamesFiles {
				names := flags.StringSlice(option.Name, nil, option.Usage)
				values[option.Variable()] = func() string { return strings.Join(*names, ",") }
			} else {
				on := flags.Bool(option.Name, false, option.Usage)
				values[option.Variable()] = func() string {
					if *on || flags.Changed(option.Name) {
						return strconv.FormatBool(*on)
					}
					return ""
				}
			}
			fromEnv(flags, option.Name, option.Variable())
		}
	}
	getenv := r.Getenv
	r.Getenv = func(name string) string {
		if value := values[name]; value != nil && value() != "" {
			return value()
		}
		return getenv(name)
	}
}
