package composer

import (
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
)

// examine finds the pins that an install would pass over, though the lock has them.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global || config.Read(p).Get("lock").Type != gjson.False {
		return nil, nil
	}
	for _, claim := range claims {
		if claim.Mode != driver.Agent {
			problem := diag.New(codes.PinIgnored, `"lock" is false in Composer's settings, so it ignores the pin of %s`,
				claim.Package).Fix("run `composer config lock true`")
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: driver.Ignored, Problem: problem})
		}
	}
	return doubts, nil
}
