package reconcile

import (
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/txn"
)

// rememberOptions keeps later runs watching the files that this one was given.
func (p *planner) rememberOptions() error {
	if p.Env.Global {
		return nil
	}
	for _, eco := range p.Ecosystems() {
		env := eco.Env
		env.Disk = p.tx
		for _, option := range index.Filter(eco.Options, func(o driver.Option) bool { return o.NamesFiles }) {
			text, err := option.Remember(env)
			if err == nil && text != "" {
				err = p.tx.WriteFile(driver.OptionsPath, []byte(text), txn.InPhase(txn.Add))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
