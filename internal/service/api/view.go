package api

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

type summary struct {
	UUID, PURL, PublishedAt, Description, License, Tier string
	Vulnerabilities                                     map[string]patch.Vulnerability
}

func (s summary) patch() patch.Patch {
	record := patch.Record{
		UUID: s.UUID, ExportedAt: s.PublishedAt, Description: s.Description, License: s.License, Tier: s.Tier,
		Vulnerabilities: map[string]patch.Vulnerability{},
	}
	for id, v := range s.Vulnerabilities {
		v.CVEs = append([]string{}, v.CVEs...)
		record.Vulnerabilities[id] = v
	}
	return patch.Patch{PURL: s.PURL, Record: record}
}

type view struct {
	summary
	From  patch.Source
	Files map[string]struct {
		BeforeHash, AfterHash          string
		BeforeMode, AfterMode          patch.Mode
		BeforeBlobContent, BlobContent []byte
	}
}

// View returns a patch with whichever contents the service sends along.
func (c *Client) View(ctx context.Context, uuid string) (*patch.Patch, error) {
	if !patch.IsUUID(uuid) {
		return nil, notUUID(uuid)
	}
	var answer view
	e := c.catalogue(ctx)
	err := c.query(ctx, e.get("/view/"+uuid), "uuid", &answer)
	// A paid patch may be refused to a good token. A free one may not.
	if e.auth && errors.Is(err, ErrForbidden) && c.query(ctx, c.proxy().get("/view/"+uuid), "uuid", &answer) == nil {
		if answer.Tier != patch.Paid {
			c.demote(err)
		}
		err = nil
	}
	if err != nil {
		return nil, about(err, "cannot fetch patch %s", uuid)
	}
	if !strings.EqualFold(answer.UUID, uuid) {
		return nil, badAnswer("asked for patch %s, the service sent %q", uuid, answer.UUID)
	}
	return answer.verified()
}

func (v view) verified() (*patch.Patch, error) {
	if _, err := ecosystems.ParsePURL(v.PURL); err != nil {
		return nil, badAnswer("patch %s: %w", v.UUID, err)
	}
	p := v.patch()
	if v.From == patch.FromServer {
		p.From = v.From
	}
	p.Files, p.Blobs = map[string]patch.Change{}, map[string][]byte{}
	// keep reports false for contents that are present and wrong.
	keep := func(hash string, data []byte) bool {
		if patch.Hash(data) == hash {
			p.Blobs[hash] = data
			if data == nil {
				p.Blobs[hash] = []byte{}
			}
			return true
		}
		return hash == "" || len(data) == 0
	}
	_, mayDelete := v.Files[patch.FormatKey]
	for key, f := range v.Files {
		if f.AfterHash == "" && !mayDelete {
			continue
		}
		change := patch.Change{
			Before: strings.ToLower(f.BeforeHash), After: strings.ToLower(f.AfterHash),
			BeforeMode: f.BeforeMode, AfterMode: f.AfterMode,
		}
		if !keep(change.Before, f.BeforeBlobContent) || !keep(change.After, f.BlobContent) {
			return nil, corrupt(fmt.Sprintf("the file %q of patch %s", key, p.UUID))
		}
		p.Files[key] = change
	}
	if err := p.Validate(); err != nil {
		return nil, diag.New(codes.BadResponse, "%w", err).Fix("tell whoever runs the patch service")
	}
	return &p, nil
}

// Blob returns the contents that have the given patch.Hash.
func (c *Client) Blob(ctx context.Context, hash string) ([]byte, error) {
	if !patch.IsHash(hash) {
		return nil, fmt.Errorf("%q is not a blob hash", hash)
	}
	data, err := c.download(ctx, c.contents(ctx).get("/blob/"+hash), maxContent)
	if err != nil {
		return nil, err
	}
	if patch.Hash(data) != hash {
		return nil, corrupt("the downloaded blob " + hash)
	}
	return data, nil
}

// Diff returns a patch's archive of deltas. It has no digest of its own: the
// caller hashes the files that it yields.
func (c *Client) Diff(ctx context.Context, uuid string) ([]byte, error) {
	if !patch.IsUUID(uuid) {
		return nil, notUUID(uuid)
	}
	return c.download(ctx, c.contents(ctx).get("/diff/"+uuid), maxContent)
}

func notUUID(s string) error {
	return diag.New(codes.InvalidUUID, "%q is not a patch uuid", s).Fix("take one from the output of scan")
}
