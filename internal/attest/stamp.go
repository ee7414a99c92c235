package attest

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A Stamp is when a document is made, and how it gets its identifier.
type Stamp struct {
	Time time.Time
	// reproducible is set if the same project must give the same bytes.
	reproducible bool
}

// NewStamp honours SOURCE_DATE_EPOCH.
func NewStamp(getenv func(string) string, now time.Time) (Stamp, error) {
	epoch := strings.TrimSpace(getenv("SOURCE_DATE_EPOCH"))
	if epoch == "" {
		return Stamp{Time: now}, nil
	}
	seconds, err := strconv.ParseUint(epoch, 10, 36) // which keeps the year to four digits
	if err != nil {
		return Stamp{}, diag.New(codes.InvalidArgs, "SOURCE_DATE_EPOCH is %q", epoch).
			Fix("set it to a number of seconds since 1970, or unset it")
	}
	return Stamp{Time: time.Unix(int64(seconds), 0), reproducible: true}, nil
}

// ID returns a URN for a document that has none yet.
func (s Stamp) ID(document any) (string, error) {
	if !s.reproducible {
		return uuid.New().URN(), nil
	}
	content, err := json.Marshal(document)
	return uuid.NewSHA1(uuid.NameSpaceURL, content).URN(), err
}
