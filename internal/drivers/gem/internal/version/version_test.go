package version

import (
	"strings"
	"testing"
)

func TestAccepts(t *testing.T) {
	for _, c := range []struct{ requirements, accepted, refused string }{
		{"", "0 1.0.0.rc1", ""},
		{"1.2", "1.2 1.2.0 1.2.0.0", "1.2.0.1 1.2.0.rc1"},
		{"~> 1", "1.0 1.9", "0.9 2.0"},
		{"~> 1.2", "1.2 1.10.3 1.3.0.beta2", "1.1.9 1.2.0.rc1 2.0 2.0.0.rc1"},
		{"~>7.0.4.1", "7.0.4.1 7.0.4.12", "7.0.4 7.0.5"},
		{"~> 2.0.0.beta3", "2.0.0.rc1 2.0.5", "2.0.0.beta2 2.1"},
		{">= 1.0,< 2,!= 1.5", "1.0 1.5.1 2.0.0.rc1", "0.9 1.5.0 2"},
		{"> 1.9,<= 1.10", "1.9.0.1 1.10", "1.9 1.11"},
	} {
		requirements := strings.FieldsFunc(c.requirements, func(r rune) bool { return r == ',' })
		for want, versions := range map[bool]string{true: c.accepted, false: c.refused} {
			for v := range strings.FieldsSeq(versions) {
				if Accepts(requirements, v) != want {
					t.Errorf("%q accepts %s: want %v", c.requirements, v, want)
				}
			}
		}
	}
}
