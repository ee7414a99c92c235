package attest

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/package-url/packageurl-go"
)

// imageName splits [HOST/]PATH[:TAG][@DIGEST] into the repository, the tag and the digest.
var imageName = sync.OnceValue(func() *regexp.Regexp {
	const repository = `(?:[\w.-]+(?::\d+)?/)?[a-z0-9._-]+(?:/[a-z0-9._-]+)*`
	return regexp.MustCompile(`^(` + repository + `)(?::(\w[\w.-]*))?(?:@(sha\d+:[0-9a-f]+))?$`)
})

// An image is a name with a tag, a digest or both.
type image struct{ repository, tag, digest string }

func parseImage(name string) (image, bool) {
	parts := imageName().FindStringSubmatch(name)
	if parts == nil {
		return image{}, false
	}
	i := image{repository: parts[1], tag: parts[2], digest: parts[3]}
	return i, i.tag != "" || i.digest != ""
}

// IsProduct reports whether a name is an IRI, or an image's with a tag or a digest.
func IsProduct(name string) bool {
	_, isImage := parseImage(name)
	return isImage || isIRI(name)
}

func isIRI(name string) bool {
	u, err := url.Parse(name)
	return err == nil && u.Scheme != "" && !strings.ContainsAny(name, " \t\"<>\\^`{|}")
}

// productComponent gives an image an IRI, as OpenVEX requires, and the purl that scanners know it by.
func productComponent(name string) Component {
	i, ok := parseImage(name)
	if !ok {
		return Component{ID: name}
	}
	purl := func(name string, qualifiers map[string]string) string {
		list := packageurl.QualifiersFromMap(qualifiers)
		return packageurl.NewPackageURL("oci", "", name, i.digest, list, "").String()
	}
	if i.digest != "" { // Scanners do not agree on the qualifiers, and a purl with none matches them all.
		return Component{ID: purl(path.Base(i.repository), nil)}
	}
	// grype keeps the whole repository in the name.
	tagged := purl(i.repository, map[string]string{"tag": i.tag})
	c := Component{ID: name, Identifiers: map[string]string{"purl": tagged}}
	if strings.Contains(name, "/") {
		c.ID = purl(path.Base(i.repository), map[string]string{"repository_url": i.repository, "tag": i.tag})
	} else if !isIRI(name) {
		c.ID = tagged
	}
	return c
}
