package survey

import (
	"context"

	"github.com/socketpatch/socket-patch/internal/service/api"
)

// Download gets something from one of an ecosystem's registries, with the
// credentials that its package manager would send.
func (s *State) Download(ctx context.Context, eco *Ecosystem, url string) ([]byte, error) {
	var login api.Login
	if eco.Credentials != nil {
		login.Header = func(url string) string { return eco.Credentials(eco.Env, url) }
	}
	if eco.CredentialsRemedy != nil {
		login.Remedy = func(url string) string { return eco.CredentialsRemedy(eco.Env, url) }
	}
	return s.Service.Fetch(ctx, url, login)
}
