package redact

import (
	"slices"
	"strings"
)

// This file finds the credentials that are known by where they stand, and not by a name.
// A wrong match masks that text throughout a run, so examples and prose are left alone.

var placeholderPasswords = strings.Fields("password pass passwd secret changeme mypassword yourpassword your_password xxxx xxxxx")

// appendURLPasswords finds scheme://user:password@host.
func appendURLPasswords(values []Value, text string) []Value {
	if strings.IndexByte(text, '@') < 0 {
		return values
	}
	for _, rest, found := strings.Cut(text, "://"); found; _, rest, found = strings.Cut(rest, "://") {
		// The separators of tables and markup end a URL too.
		authority := upTo(rest, "/?#\"'<>()[]{},;|\\ \t\r\n")
		user, password, _ := strings.Cut(authority[:max(strings.LastIndexByte(authority, '@'), 0)], ":")
		if !isPlaceholder(password) && password != user {
			values = appendCredential(values, "password", unescaped(password))
		}
	}
	return values
}

func isPlaceholder(password string) bool {
	isVariable := strings.HasPrefix(password, "$") && password == strings.ToUpper(password)
	return isVariable || strings.Trim(password, "*") == "" || slices.Contains(placeholderPasswords, strings.ToLower(password))
}

// appendBearerTokens finds a token after its scheme, whatever the name of its field.
func appendBearerTokens(values []Value, text string) []Value {
	const scheme = "Bearer "
	if len(text) < len(scheme)+minTokenBytes {
		return values
	}
	for _, rest, found := strings.Cut(text, scheme); found; _, rest, found = strings.Cut(rest, scheme) {
		token := strings.TrimRight(rest[:skip(rest, 0, isOfBearerToken)], ".")
		// Words, the parameters of a challenge and placeholders such as YOUR_ACCESS_TOKEN have no digit, and one letter case.
		isMixed := token != strings.ToLower(token) && token != strings.ToUpper(token)
		if len(token) >= minTokenBytes && (isMixed || strings.ContainsAny(token, "0123456789")) {
			values = appendCredential(values, "token", token)
		}
	}
	return values
}

func isOfBearerToken(c byte) bool { return isAlphanumeric(c) || strings.IndexByte("-._~+/", c) >= 0 }
