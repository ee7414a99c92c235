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
	download := sync.OnceValues(func() (*ecosystems.Artifact, error) { return p.download(ctx, j) })
	return driver.Supply{
		Package: j.pkg,
		Archive: func(e ecosystems.Entry) ([]byte, error) { return p.archiveOf(ctx, j, e, download) },
		Patched: sync.OnceValues(func() (ecosystems.Tree, error) {
			served, err := download()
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

// archiveOf returns the archive that an entry of the job's release installs.
func (p *planner) archiveOf(
	ctx context.Context, j *job, e ecosystems.Entry, download func() (*ecosystems.Artifact, error),
) (archive []byte, err error) {
	if survey.IsRegistry(e) {
		url, err := j.eco.Published(j.eco.Env, e)
		if err != nil {
			return nil, err
		}
		archive, err = p.Download(ctx, j.eco, url)
		if err != nil {
			return nil, err
		}
	} else {
		served, err := download()
		if err != nil {
			return nil, err
		}
		archive = served.Archive
	}
	_, err = j.eco.Open(e, archive)
	return archive, err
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
		release := j.supply
		release.Files = j.Patch.List() // the record may have been fetched since the supply was made
		releases = append(releases, release)
	}
	return eco.Mirror(d, releases)
}
