package composer

import (
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// credentials tries Composer's kinds of login in the order in which they overrule each other.
func credentials(p ecosystems.Project, address string) string {
	settings := config.Read(p)
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && settings.Get("secure-http").Type != gjson.False {
		return "" // Composer would not even connect
	}
	host := login.Host(u)
	logins := settings.Logins()
	find := func(kind, host string) gjson.Result {
		for _, text := range logins {
			if value := jsonedit.Get(text, kind, host); value.Exists() {
				return value
			}
		}
		return gjson.Result{}
	}
	if token := find("bearer", host).Str; token != "" {
		return "Bearer " + token
	}
	if basic := find("http-basic", host); basic.IsObject() {
		return login.Basic(basic.Get("username").Str, basic.Get("password").Str)
	}
	if deploy := find("gitlab-token", host); deploy.IsObject() {
		return login.Basic(deploy.Get("username").Str, deploy.Get("token").Str)
	}
	oauth := find("gitlab-oauth", host)
	for _, token := range []gjson.Result{find("gitlab-token", host), oauth, oauth.Get("token")} {
		if token.Str != "" {
			return "Bearer " + token.Str
		}
	}
	if token := find("github-oauth", strings.TrimPrefix(host, "api.")).Str; token != "" {
		return "token " + token
	}
	for _, repository := range settings.Repositories() {
		own := repository.Get("url").Str
		if header := login.InURL(own); header != "" && login.SameOrigin(own, address) {
			return header
		}
	}
	return ""
}

func credentialsRemedy(_ ecosystems.Project, address string) string {
	host := "HOST"
	if u, err := url.Parse(address); err == nil {
		host = login.Host(u)
	}
	return "give Composer a login for " + host + " in auth.json or COMPOSER_AUTH, or run `composer install` first"
}
