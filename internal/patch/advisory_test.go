package patch

import "testing"

func TestAdvisoryID(t *testing.T) {
	for text, want := range map[string]string{
		" cve-2021-44906": "CVE-2021-44906", "GHSA-XVCH-5gv4-984h": "GHSA-xvch-5gv4-984h",
		"PYSEC-2023-74": "PYSEC-2023-74", "go-2022-0646": "GO-2022-0646", "RUSTSEC-2020-0071": "RUSTSEC-2020-0071",
		"CVE-21": "", "GHSA-xvch": "", "left-pad": "", "": "", "GO-1 2": "",
	} {
		if id, ok := AdvisoryID(text); ok != (want != "") || ok && id != want {
			t.Errorf("%q gives %q, %t", text, id, ok)
		}
	}
}
