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
		apikey privatekey secretkey accesskey signingkey authkey subscriptionkey sessionkey connectionstring`)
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
	if len(name) > maxNameBytes {
		return false
	}
	end := endOfLetters(name, len(name))
	if end == 0 {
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
	// key is the last key, and its value starts at valueAt. inList says that this is a list under a credential's name.
	key, valueAt, inList := "", -1, false
	for end := 0; ; {
		start := skip(document, end, func(c byte) bool { return c != '"' })
		if start == len(document) {
			return values
		}
		inList = inList && !strings.Contains(document[end:start], "]")
		var text string
		text, end = stringAt(document, start)
		switch afterColon, isKey := cutColon(document, end); {
		case isKey:
			key, valueAt = text, skip(document, afterColon, isSpace)
			inList = strings.HasPrefix(document[valueAt:], "[") && IsCredentialName(key)
		case start == valueAt && IsCredentialName(key), inList && !isProse(text):
			values = appendCredential(values, key, text)
		default:
			values = credentialsInText(values, text)
		}
	}
}

// minTokenBytes is longer than ordinary words are.
const minTokenBytes = 16

// isProse tells the errors of a form from the values of a header. Both come in lists under a credential's name.
func isProse(text string) bool {
	last := text[strings.LastIndexByte(text, ' ')+1:]
	endsInToken := len(last) >= minTokenBytes || strings.ContainsAny(last, "0123456789")
	return !strings.Contains(text, "=") && (!endsInToken || strings.Count(text, " ") > 1)
}

// credentialsInText finds the credentials in a message, or in a string of JSON.
func credentialsInText(values []Value, text string) []Value {
	return appendNamed(appendBearerTokens(appendURLPasswords(values, text), text), text)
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
		value = upTo(unquoted, "&;,#\"'<> \t\r\n")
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
