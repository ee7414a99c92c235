package cli_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// Every other test shows that the schema takes our answers. This one shows that it does not take just anything.
func TestTheSchemaRefusesWrongAnswers(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, c := range []struct{ line, right, wrong string }{
		{"scan --mode agent", `"applied": 1`, `"applied": "1"`},
		{"scan --mode agent", `"scannedPackages"`, `"scanned"`},
		{"status", `"status": "success"`, `"status": "error"`},
		{"status", `"patchedCopies"`, `"undescribed"`},
		{"apply --recursive", `"action": "skipped"`, `"action": "failed"`},
		{"get left", `"status": "success"`, `"status": "partialFailure"`},
		{"rollback", `"vendored": []`, `"vendored": null`},
		{"setup", `"status": "updated"`, `"status": "done"`},
	} {
		answer := d.ok(c.line + " --json").says(c.right).stdout
		if testkit.ValidateAnswer(strings.Replace(answer, c.right, c.wrong, 1)) == nil {
			t.Errorf("%s: the schema takes %s", c.line, c.wrong)
		}
	}
}
