package reconcile

import (
	"context"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// supply downloads only when a driver asks, and once for all attempts.
func (p *planner) supply(ctx context.Context, j *job) driver.Supply {
	var published ecosystems.Tree
	return driver.Supply{
		Package: j.pkg,
		Patched: sync.OnceValues(func() (ecosystems.Tree, error) {
			served, err := p.download(ctx, j)
			if err != nil {
				return p.patchedFiles(ctx, newJob(p.State, j.Goal)) // whose warnings speak of an artifact
			}
			return served.Files, nil
		}),
		Published: func(e ecosystems.Entry) (_ ecosystems.Tree, err error) {
			if published == nil {
				published, err = p.Published(ctx, e)
			}
			return published, err
		},
	}
}

// mirror lets the driver follow what has been staged for the jobs.
func mirror(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) error {
	if eco.Mirror == nil || eco.Env.Global || len(jobs) == 0 {
		return nil
	}
	var releases []driver.Supply
	for _, j := range jobs {
		if j.spoiled {
			return nil // the attempt is void
		}
		releases = append(releases, j.supply)
	}
	return eco.Mirror(d, releases)
}
