package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/perdura/perdura/internal/base/redact"
)

// secrets returns a set of names and texts.
func secrets(pairs ...string) *redact.Set {
	set := &redact.Set{}
	for i := 0; i < len(pairs); i += 2 {
		set.Add(redact.Value{Name: pairs[i], Text: pairs[i+1], Secret: true})
	}
	return set
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300s, want %.300s", got, want)
	}
}

func TestEveryEchoIsFound(t *testing.T) {
	for _, secret := range []string{"skLive0123456789", `Zq8xW/+ é😀"<&'\` + "\tkP4m=?>>", strings.Repeat("long/é 1", 200)} {
		set := secrets("crm", secret)
		encoded, _ := json.Marshal(secret)
		twice, _ := json.Marshal(string(encoded))
		for _, echo := range []string{
			secret, url.QueryEscape(secret), url.PathEscape(secret), url.QueryEscape(url.QueryEscape(secret)),
			string(encoded), string(twice), strings.ReplaceAll(string(encoded), "/", `\/`),
			strings.ReplaceAll(strconv.QuoteToASCII(secret), `\U0001f600`, `\ud83d\ude00`),
			html.EscapeString(secret),
			base64.StdEncoding.EncodeToString([]byte(secret)),
			base64.URLEncoding.EncodeToString([]byte("a" + secret + "z")),
			base64.StdEncoding.EncodeToString([]byte("user:" + secret)),
			url.QueryEscape(base64.StdEncoding.EncodeToString([]byte("ab:" + secret))),
		} {
			got := set.Text("before " + echo + " after")
			if !strings.Contains(got, "[secret crm]") || len(got) > len("before [secret crm] after")+14 {
				t.Errorf("%.100s became %.200s", echo, got)
			}
		}
	}
}

func TestPartsKeysAndNumbersAreFound(t *testing.T) {
	set := secrets("token", "Bearer abcdefgh1", "hook", "https://hooks.example/T0/B0/xyz", "pin", "48151623", "unset", "")
	shown, found := set.JSON([]byte(`{"abcdefgh1":[48151623,7,true,"POST \/T0/B0/xyz"]}`))
	want(t, string(shown), `{"[secret token]":["[secret pin]",7,true,"POST [secret hook]"]}`)
	want(t, fmt.Sprint(len(found)), "3")
}

func TestTheKeysWithinASecretAreFoundAndItsWordsAreNot(t *testing.T) {
	for _, c := range []struct{ secret, echo, want string }{
		{"https://api.example/orders?env=production&v=2023-06-01&key=k9Xw2Lq7", "production 2023-06-01 k9Xw2Lq7",
			"production 2023-06-01 [secret s]"},
		{"https://hooks.example/services/T0/a8Fk3Zp0Qm", "services: no hook a8Fk3Zp0Qm", "services: no hook [secret s]"},
		{"https://admin:swordfish@api.example/", base64.StdEncoding.EncodeToString([]byte("admin:swordfish")), "YWRtaW46[secret s]"},
		{`{"type": "service_account", "keys": [{"private": "k9Xw2Lq7"}]}`, "service_account k9Xw2Lq7", "service_account [secret s]"},
		{"grant=password&client_secret=k9Xw2Lq7", "password k9Xw2Lq7", "password [secret s]"},
	} {
		want(t, secrets("s", c.secret).Text(c.echo), c.want)
	}
}

func TestOverlappingAndShortenedValues(t *testing.T) {
	set := secrets("a", "left-12", "b", "12-right/side")
	set.Add(redact.Value{Name: "cvv", Text: "737"})
	want(t, set.Text("left-12-right/side"), "[secret a][secret b]")
	want(t, set.Text("737, not 17374"), "[hidden cvv], not 17374")
	want(t, set.Text("12-rig… [cut] and 12-right%2… [cut]"), "[secret b]… [cut] and [secret b]%2… [cut]")
	want(t, set.Shown(`is the text "12-right/s"`), `is the text "[secret b]"`)
	want(t, set.Text(`"12-right/s"`), `"12-right/s"`)
}

func TestCredentialsAreFoundByName(t *testing.T) {
	for document, shown := range map[string]string{
		`{"echo":"t0ken-1","accessToken":"t0ken-1"}`:                `{"echo":"[hidden accessToken]","accessToken":"[hidden accessToken]"}`,
		`{"Authorization":"Bearer abc.def","X-Api-Key":"k-123"}`:    `{"Authorization":"Bearer [hidden Authorization]","X-Api-Key":"[hidden X-Api-Key]"}`,
		`"access_token=gho%2F1x&scope=repo"`:                        `"access_token=[hidden access_token]\u0026scope=repo"`,
		`"<SessionToken>FQoG/x</SessionToken> done"`:                `"<SessionToken>[hidden SessionToken]</SessionToken> done"`,
		`"said {\"refresh_token\": \"r-123\"}"`:                     `"said {\"refresh_token\": \"[hidden refresh_token]\"}"`,
		`{"next_page_token":"abcdef","token_type":"bearer"}`:        "",
		`{"input_tokens":1234,"password":["is short"],"key":"abc"}`: "",
		`{"Cookie":[ "a=1234" , "b=5678" ],"next":["kept"]}`:        `{"Cookie":[ "[hidden Cookie]" , "[hidden Cookie]" ],"next":["kept"]}`,
		`[{"token":"t0ken-1"},"kept"]`:                              `[{"token":"[hidden token]"},"kept"]`,
		`"see https://a.example/x and postgres://u:p%40ss-1@db/x"`:  `"see https://a.example/x and postgres://u:[hidden password]@db/x"`,
		`"https://a.example:8443/@ada ssh://git@b.example:2222"`:    "",
		`"curl -H 'Authorization: Bearer 0123456789abcdef' x"`:      `"curl -H 'Authorization: Bearer [hidden token]' x"`,
		`"it uses Bearer authentication for all calls"`:             "",
		`{"Authorization":"Bearer [secret crm]"}`:                   "",
		`"invalid token: expired"`:                                  "",
	} {
		set := &redact.Set{}
		set.FindCredentials()
		if shown == "" {
			shown = document
		}
		got, _ := set.JSON([]byte(document))
		want(t, string(got), strings.ReplaceAll(shown, `\u0026`, "&"))
	}
}

func TestCredentialsAreToldFromExamplesAndProse(t *testing.T) {
	for document, credentials := range map[string]string{
		`{"Cookie":["deleted",null,"sid=abc; a=b; c=d"]}`:                                   "sid=abc; a=b; c=d",
		`{"X-Api-Key":["AbCdEfGhIjKlMnOpQrSt"],"Authorization":["ApiKey a1b2c3d4"]}`:        "AbCdEfGhIjKlMnOpQrSt,ApiKey a1b2c3d4",
		`[{"token":[]},"order-1234",{"token":["t0ken-1"]},"order-5678"]`:                    "t0ken-1",
		`{"token":["Token expired","required","8 characters minimum","is shorter than 8"]}`: "",
		`"Send Bearer abcdefghIJKLmnop. Then wait."`:                                        "abcdefghIJKLmnop",
		`"Bearer resource_metadata=x, Bearer authentication/authorization"`:                 "",
		`"Bearer YOUR_ACCESS_TOKEN_HERE"`:                                                   "",
		`"https://x-access-token:ghs_1a2b@a.example/r.git"`:                                 "ghs_1a2b",
		`"a://user:password@h b://guest:guest@h c://u:$DB_PASS@h d://u:****@h"`:             "",
		`"https://a.example,2027-01-04T10:30:00Z,ada@a.example"`:                            "",
		`"https://a.example|mailto:alice@a.example"`:                                        "",
		`"https://b.example/k?X-Amz-Signature=0a1b2c3d"`:                                    "",
	} {
		set := &redact.Set{}
		set.FindCredentials()
		_, found := set.JSON([]byte(document))
		var texts []string
		for _, value := range found {
			texts = append(texts, value.Text)
		}
		want(t, strings.Join(texts, ","), credentials)
	}
}

func TestManyValuesAreAllHidden(t *testing.T) {
	const count = 5000
	var users []map[string]string
	for i := range count {
		users = append(users, map[string]string{"token": fmt.Sprintf("sk_live_%08d_x", i)})
	}
	data, _ := json.Marshal(users)
	set := &redact.Set{}
	set.FindCredentials()
	shown, found := set.JSON(data)
	want(t, fmt.Sprint(strings.Count(string(shown), `"[hidden token]"`), len(found)), fmt.Sprint(count, count))
}

func TestAKeptValueIsSavedOnce(t *testing.T) {
	set, fresh, stored := &redact.Set{}, redact.Value{Name: "a", Text: "fresh"}, redact.Value{Name: "b", Text: "stored"}
	set.Add(fresh)
	set.Restore(stored)
	set.Keep(fresh, stored, fresh)
	want(t, fmt.Sprint(set.TakeUnsaved(), set.TakeUnsaved()), "[{a fresh false}] []")
}

func TestTheLoggerMasks(t *testing.T) {
	var log strings.Builder
	logger := secrets("crm", "k9Xw2Lq7").Logger(slog.New(slog.NewTextHandler(&log, nil)))
	logger.With("key", "k9Xw2Lq7").Info("sent k9Xw2Lq7", "body", []byte("k9Xw2Lq7"), slog.Group("g", "key", "k9Xw2Lq7"), "n", 1)
	if got := log.String(); strings.Contains(got, "k9Xw") || strings.Count(got, "[secret crm]") != 4 {
		t.Error(got)
	}
}
