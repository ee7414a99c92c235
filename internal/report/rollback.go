package report

import (
	"encoding/json"
	"path"
	"path/filepath"

	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Rollback is the result of rollback.
type Rollback struct {
	ownStatus
	// Manifest is the path of the manifest, if the error is that it is missing.
	Manifest string `json:"path,omitempty"`

	RolledBack      int        `json:"rolledBack"`
	AlreadyOriginal int        `json:"alreadyOriginal"`
	FailedCopies    int        `json:"failed"`
	DryRun          bool       `json:"dryRun"`
	Warnings        []Warning  `json:"warnings"`
	Vendored        []string   `json:"vendored"`
	Unpinned        []string   `json:"unpinned"`
	Results         []restored `json:"results"`

	// GlobalRoot is set to make paths absolute, as those of global installs are.
	GlobalRoot string `json:"-"`
}

type restored struct {
	PURL       string         `json:"purl"`
	Path       *string        `json:"path"`
	Success    bool           `json:"success"`
	Error      *string        `json:"error"`
	RolledBack []string       `json:"filesRolledBack"`
	Sidecar    *Sidecar       `json:"sidecar"`
	Verified   []restoredFile `json:"filesVerified"`
	skipped    string
	changed    bool
}

func newRestored(purl string) restored {
	return restored{PURL: purl, RolledBack: []string{}, Verified: []restoredFile{}}
}

type restoredFile struct {
	File     string               `json:"file"`
	Status   reconcile.FileStatus `json:"status"`
	Message  *string              `json:"message"`
	Current  *string              `json:"currentHash"`
	Expected *string              `json:"expectedHash"`
	Target   *string              `json:"targetHash"`
}

func (r restored) MarshalJSON() ([]byte, error) {
	if r.skipped != "" {
		return json.Marshal(map[string]any{"purl": r.PURL, "path": nil, "skipped": r.skipped})
	}
	type fields restored
	return json.Marshal(fields(r))
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// NewRollback starts the report.
func NewRollback(dryRun bool) *Rollback {
	return &Rollback{
		ownStatus: ownStatus{Status: succeeded},
		DryRun:    dryRun,
		Warnings:  []Warning{},
		Vendored:  []string{},
		Unpinned:  []string{},
		Results:   []restored{},
	}
}

// Add reports the outcomes.
func (r *Rollback) Add(result *reconcile.Result) {
	for _, o := range result.Outcomes {
		purl := o.Patch.PURL
		if o.Rewired {
			r.Unpinned = append(r.Unpinned, purl)
		}
		r.Warnings = append(r.Warnings, Warnings(o.Warnings...)...)
		switch {
		case len(o.Copies) > 0:
		case o.Err != nil:
			res := newRestored(purl)
			res.Error = orNull(o.Err.Error())
			r.count(res)
		case o.Skip != nil:
			r.Results = append(r.Results, restored{PURL: purl, skipped: o.Skip.Code})
			if o.Skip.Code != codes.PackageNotInstalled {
				r.Warnings = append(r.Warnings, Warnings(o.Skip)...)
			}
		}
		for _, c := range o.Copies {
			r.count(r.describe(o, c))
		}
	}
	r.Warnings = append(r.Warnings, Warnings(result.Warnings...)...)
	r.failIf(r.FailedCopies > 0)
}

func (r *Rollback) describe(o *reconcile.Outcome, c *reconcile.CopyOutcome) restored {
	dir := c.Dir
	switch {
	case filepath.IsAbs(dir):
	case r.GlobalRoot != "":
		dir = path.Join(r.GlobalRoot, dir)
	default:
		dir = "./" + dir
	}
	res := newRestored(o.Patch.PURL)
	res.Path = &dir
	res.Success = o.Err == nil
	res.changed = c.Changes()
	if res.Success {
		res.Sidecar = sidecar(o, c)
	} else {
		res.Error = orNull(o.Err.Error())
	}
	for _, f := range c.Files {
		file := restoredFile{File: f.Key, Status: f.Status, Current: orNull(f.Current), Target: orNull(f.Before)}
		switch f.Status {
		case reconcile.Ready:
			if res.Success && !r.DryRun {
				res.RolledBack = append(res.RolledBack, f.Key)
			}
		case reconcile.Done:
			file.Target = nil
		case reconcile.NotFound:
			file.Message = res.Error
			file.Target = nil
		case reconcile.MissingBlob:
			file.Message = res.Error
		default:
			file.Message = res.Error
			file.Expected = &f.After
		}
		res.Verified = append(res.Verified, file)
	}
	return res
}

func (r *Rollback) count(res restored) {
	r.Results = append(r.Results, res)
	switch {
	case !res.Success:
		r.FailedCopies++
	case !res.changed:
		r.AlreadyOriginal++
	case !r.DryRun:
		r.RolledBack++
	}
}

// Print implements Report.
func (r *Rollback) Print(p *Printer) {
	for _, purl := range r.Unpinned {
		p.Say("%s %s", tense(r.DryRun, "Unpinned", "Would unpin"), survey.PackageOf(purl))
	}
	for _, res := range r.Results {
		switch pkg := survey.PackageOf(res.PURL); {
		case res.Error != nil:
			p.Error("%s", *res.Error)
		case res.changed:
			p.Say("%s %s in %s", tense(r.DryRun, "Restored", "Would restore"), pkg, *res.Path)
		case res.Success:
			p.Say("%s is not patched in %s", pkg, *res.Path)
		case res.skipped == codes.PackageNotInstalled:
			p.Say("%s is not installed", pkg)
		}
		res.Sidecar.print(p)
	}
	for _, purl := range r.Vendored {
		p.Warn("%s stays vendored; undo that with `socket-patch vendor --revert`", survey.PackageOf(purl))
	}
	p.Warnings(r.Warnings)
}
