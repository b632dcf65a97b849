package redact

import (
	"net/url"
	"slices"
	"strings"
)

const (
	maxNameBytes       = 64
	minCredentialBytes = 4
)

// These are matched against a name's letters and digits, in lower case.
var (
	credentialEndings = strings.Fields(`token secret password passwd passphrase authorization cookie jwt bearer credential
		apikey privatekey secretkey accesskey signingkey authkey subscriptionkey sessionkey connectionstring amzsignature googsignature`)
	// publicTokens are tokens that give no access, such as the position in a list.
	publicTokens = strings.Fields(`pagetoken nexttoken continuationtoken paginationtoken pagingtoken synctoken
		skiptoken deltatoken cursortoken idempotencytoken`)
)

// endingsByLastLetter avoids most comparisons. That matters because every key of every result is checked.
var endingsByLastLetter = func() (endings [256][]string) {
	for _, ending := range credentialEndings {
		last := ending[len(ending)-1]
		endings[last] = append(endings[last], ending)
	}
	return endings
}()

// IsCredentialName reports whether a field, header or parameter of this name usually holds a credential.
func IsCredentialName(name string) bool {
	end := endOfLetters(name, len(name))
	if end == 0 || len(name) > maxNameBytes {
		return false
	}
	hasEnding := func(ending string) bool { return lettersEndWith(name, ending) }
	return slices.ContainsFunc(endingsByLastLetter[name[end-1]|0x20], hasEnding) && !slices.ContainsFunc(publicTokens, hasEnding)
}

// lettersEndWith compares only the letters and digits of a name, in lower case.
func lettersEndWith(name, ending string) bool {
	end := len(name)
	for i := len(ending) - 1; i >= 0; i-- {
		if end = endOfLetters(name, end); end == 0 || name[end-1]|0x20 != ending[i] {
			return false
		}
		end--
	}
	return true
}

// endOfLetters returns the position after the last letter or digit before end, or zero.
func endOfLetters(name string, end int) int {
	for end > 0 && !isAlphanumeric(name[end-1]) {
		end--
	}
	return end
}

var authorizationSchemes = []string{"bearer", "basic", "token"}

// appendCredential leaves out a scheme such as "Bearer", so that the token is also found alone.
func appendCredential(values []Value, name, text string) []Value {
	if scheme, rest, found := strings.Cut(text, " "); found && slices.Contains(authorizationSchemes, strings.ToLower(scheme)) {
		text = rest
	}
	if len(text) < minCredentialBytes || HasMask(text) {
		return values
	}
	// The copies let the document that they come from be freed.
	return append(values, Value{Name: strings.Clone(name), Text: strings.Clone(text)})
}

// credentialsInJSON reads all that a run stores, so it goes from one string to the next and skips the rest.
func credentialsInJSON(document string) (values []Value) {
	// key is the last key. Its value, or the next item of a list that is its value, starts at valueAt.
	key, valueAt, inList := "", -1, false
	for end := 0; ; {
		start := skip(document, end, func(c byte) bool { return c != '"' })
		if start == len(document) {
			return values
		}
		var text string
		text, end = stringAt(document, start)
		switch afterColon, isKey := cutColon(document, end); {
		case isKey:
			key, valueAt = text, after(document, afterColon, '[')
			inList = valueAt > skip(document, afterColon, isSpace)
		case start == valueAt && IsCredentialName(key) && (!inList || !isProse(text)):
			values, valueAt = appendCredential(values, key, text), after(document, end, ',')
		default:
			values = credentialsInText(values, text)
		}
	}
}

// isProse reports whether text starts with a plain word. Under a credential's name, a list of such texts has the errors of a form.
func isProse(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return !strings.ContainsAny(word, "0123456789=") && !slices.Contains(authorizationSchemes, strings.ToLower(word))
}

// after returns where the next token starts, passing over one that is the given mark.
func after(document string, from int, mark byte) int {
	at := skip(document, from, isSpace)
	if at < len(document) && document[at] == mark {
		return skip(document, at+1, isSpace)
	}
	return at
}

// credentialsInText finds the credentials in a message, or in a string of JSON.
func credentialsInText(values []Value, text string) []Value {
	return appendNamed(appendBearerTokens(appendURLPasswords(values, text), text), text)
}

// appendURLPasswords finds scheme://user:password@host.
func appendURLPasswords(values []Value, text string) []Value {
	if strings.IndexByte(text, '@') < 0 {
		return values
	}
	for _, rest, found := strings.Cut(text, "://"); found; _, rest, found = strings.Cut(rest, "://") {
		authority := upTo(rest, "/?#\"<> \t\r\n")
		if _, password, has := strings.Cut(authority[:max(strings.LastIndexByte(authority, '@'), 0)], ":"); has {
			values = appendCredential(values, "password", unescaped(password))
		}
	}
	return values
}

// minBearerBytes keeps prose, such as "Bearer authentication", from being taken for a token.
const minBearerBytes = 16

// appendBearerTokens finds a token after its scheme, whatever the name of its field.
func appendBearerTokens(values []Value, text string) []Value {
	const scheme = "Bearer "
	if len(text) < len(scheme)+minBearerBytes {
		return values
	}
	for _, rest, found := strings.Cut(text, scheme); found; _, rest, found = strings.Cut(rest, scheme) {
		if token := upTo(rest, textEnders); len(token) >= minBearerBytes {
			values = appendCredential(values, "token", token)
		}
	}
	return values
}

// appendNamed finds name=value as in a URL or a form, "name": "value" as in JSON, and <name>value< as in XML.
func appendNamed(values []Value, text string) []Value {
	if strings.IndexByte(text, '=') < 0 && strings.IndexByte(text, '"') < 0 && strings.IndexByte(text, '>') < 0 {
		return values
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c != '=' && c != '"' && c != '>' {
			continue
		}
		name := nameBefore(text, i)
		if !IsCredentialName(name) {
			continue
		}
		credential, length := valueAfter(c, text[i+1:])
		values = appendCredential(values, name, credential)
		i += length
	}
	return values
}

func nameBefore(text string, end int) string {
	start := end
	for start > 0 && (isAlphanumeric(text[start-1]) || text[start-1] == '_' || text[start-1] == '-') {
		start--
	}
	if strings.HasSuffix(text[:start], "</") {
		return ""
	}
	return text[start:end]
}

// valueAfter returns the value that follows a name and its delimiter, and how many bytes of rest it has read.
func valueAfter(delimiter byte, rest string) (value string, length int) {
	switch delimiter {
	case '>':
		value = upTo(rest, "<")
		return strings.TrimSpace(value), len(value)
	case '=':
		unquoted := strings.TrimLeft(rest, `"'`)
		value = upTo(unquoted, textEnders)
		return unescaped(value), len(rest) - len(unquoted) + len(value)
	default:
		afterColon, isField := strings.CutPrefix(strings.TrimLeft(rest, " "), ":")
		quoted, isString := strings.CutPrefix(strings.TrimLeft(afterColon, " "), `"`)
		if !isField || !isString {
			return "", 0
		}
		value = upTo(quoted, `"`)
		return strings.ReplaceAll(value, `\/`, "/"), len(rest) - len(quoted) + len(value)
	}
}

// textEnders end a value that stands in text without quotes.
const textEnders = "&;,#\"'<> \t\r\n"

func upTo(text, enders string) string {
	if end := strings.IndexAny(text, enders); end >= 0 {
		return text[:end]
	}
	return text
}

// unescaped returns text as it is if its escapes are not those of a URL.
func unescaped(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
