package huawei

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	algorithm       = "SDK-HMAC-SHA256"
	podIdentityPath = "/v1/credentials"
	projectsPath    = "/v3/projects"
	maxClockSkew    = 15 * time.Minute
)

var authorization = regexp.MustCompile(`^` + algorithm + ` Access=(\S+), SignedHeaders=(\S+), Signature=([0-9a-f]{64})$`)

// Keys are what signs a request. Only temporary ones have a SecurityToken.
type Keys struct{ AccessKey, SecretKey, SecurityToken string }

type identity struct {
	keys     map[string]Keys // by access key
	podToken string
	lifetime time.Duration
	fetches  int
}

func newIdentity() identity {
	return identity{keys: map[string]Keys{AccessKey: {AccessKey: AccessKey, SecretKey: SecretKey}}}
}

func (i *identity) issue() Keys {
	k := Keys{AccessKey: rand.Text(), SecretKey: rand.Text(), SecurityToken: rand.Text()}
	i.keys[k.AccessKey] = k
	return k
}

// TemporaryKeys issues keys that work only with their security token.
func (s *Server) TemporaryKeys() (k Keys) {
	s.locked(func() { k = s.identity.issue() })
	return k
}

// RevokeKeys ends all keys that exist, the account's own included.
func (s *Server) RevokeKeys() { s.locked(func() { clear(s.identity.keys) }) }

// PodIdentity has the agent at the returned URL take this token alone, and give keys of that lifetime for it.
func (s *Server) PodIdentity(token string, lifetime time.Duration) (url string) {
	s.locked(func() { s.identity.podToken, s.identity.lifetime = token, lifetime })
	return s.podIdentityURL
}

// KeyFetches returns how many requests the Pod Identity agent has had.
func (s *Server) KeyFetches() (n int) {
	s.locked(func() { n = s.identity.fetches })
	return n
}

func (s *Server) servePodIdentity(w http.ResponseWriter, r *http.Request) {
	type credentials struct {
		AccessKey     string `json:"accessKeyId"`
		SecretKey     string `json:"secretAccessKey"`
		SecurityToken string `json:"securityToken"`
		Expiration    string `json:"expiration"`
	}
	reply := Reply{Status: http.StatusUnauthorized, Body: "the token is not valid"}
	s.locked(func() {
		s.identity.fetches++
		if token := r.Header.Get("Authorization"); token == "" || token != s.identity.podToken {
			return
		}
		k := s.identity.issue()
		reply = encode(http.StatusOK, struct {
			Credentials credentials `json:"credentials"`
		}{credentials{k.AccessKey, k.SecretKey, k.SecurityToken, time.Now().Add(s.identity.lifetime).UTC().Format(time.RFC3339)}})
	})
	reply.write(w)
}

func (s *Server) authenticate(r request) error {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return errors.New("the Authorization header is malformed")
	}
	keys, known := s.identity.keys[parts[1]]
	signed := strings.Split(parts[2], ";")
	global := slices.Contains([]string{pricePath, projectsPath, domainsPath, agenciesPath}, r.URL.Path)
	date, err := time.Parse("20060102T150405Z", r.Header.Get("X-Sdk-Date"))
	switch {
	case !known:
		return fmt.Errorf("ak %s not exist", parts[1])
	case err != nil || !slices.Contains(signed, "x-sdk-date") || time.Since(date).Abs() > maxClockSkew:
		return errors.New("signature expired")
	case r.Header.Get("X-Security-Token") != keys.SecurityToken || keys.SecurityToken != "" && !slices.Contains(signed, "x-security-token"):
		return errors.New("the security token does not belong to the access key")
	case global && r.Header.Get("X-Project-Id") != "":
		return errors.New("a global service takes no project")
	case !global && !r.inProject():
		return errors.New("the project does not belong to the access key")
	}
	canonical := canonicalRequest(r, signed)
	mac := hmac.New(sha256.New, []byte(keys.SecretKey))
	mac.Write([]byte(algorithm + "\n" + r.Header.Get("X-Sdk-Date") + "\n" + digest([]byte(canonical))))
	if hex.EncodeToString(mac.Sum(nil)) != parts[3] {
		// The echo holds the security token, which a client must not pass on.
		return fmt.Errorf("verify aksk signature fail, canonical_request: %s", strings.ReplaceAll(canonical, "\n", "|"))
	}
	return nil
}

func (r request) inProject() bool {
	return r.Header.Get("X-Project-Id") == ProjectID && (r.PathValue("project") == ProjectID || r.URL.Path == imagesPath)
}

func canonicalRequest(r request, signed []string) string {
	var headers strings.Builder
	for _, name := range signed {
		headers.WriteString(name + ":" + strings.TrimSpace(r.Header.Get(name)) + "\n")
	}
	return strings.Join([]string{
		r.Method,
		strings.TrimSuffix(r.URL.EscapedPath(), "/") + "/",
		strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"),
		headers.String(),
		strings.Join(signed, ";"),
		digest(r.body),
	}, "\n")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// listProjects has a project for each region, which is named after it.
func (*Server) listProjects(r request) Reply {
	all := []named{{"fedcba9876543210fedcba9876543210", "xx-east-1"}, {ProjectID, Region}}
	name := r.URL.Query().Get("name")
	return wrap(http.StatusOK, "projects", slices.DeleteFunc(all, func(p named) bool { return name != "" && p.Name != name }))
}
