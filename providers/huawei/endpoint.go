package huawei

import (
	"errors"
	"net/url"
	"strings"
	"sync"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/region"
	cceregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/region"
	ecsregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ecs/v2/region"
	evsregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/evs/v2/region"
	iamregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/iam/v3/region"
	imsregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/ims/v2/region"
	kpsregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/kps/v3/region"
	vpcregion "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/vpc/v2/region"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/pool"
)

// endpoint is all that a session depends on.
type endpoint struct {
	// project is empty if the group leaves it to be looked up.
	region, project, cluster string
	overrides                v1alpha1.HuaweiEndpoints
	podIdentity              bool
	// keys are zero with Pod Identity.
	keys keys
}

func newEndpoint(settings v1alpha1.Provider, secrets pool.Secrets) (endpoint, error) {
	spec, secret := settings.HuaweiCCE, secrets[string(settings.HuaweiCCE.CredentialsSecret)]
	e := endpoint{
		region: string(spec.Region), project: string(spec.ProjectID), cluster: string(spec.ClusterID),
		overrides: spec.Endpoints, podIdentity: spec.PodIdentity,
	}
	// The SDK would put an empty ID in the URL without complaint.
	switch {
	case e.cluster == "":
		return e, invalid(v1alpha1.ReasonInvalidSpec, "clusterID", "it is empty; give the ID of the CCE cluster")
	case e.podIdentity:
		return e, nil
	}
	e.keys = keys{access: secret.Text("accessKey"), secret: secret.Text("secretKey"), token: secret.Text("securityToken")}
	if e.keys.access == "" || e.keys.secret == "" {
		return e, invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "the Secret %q needs the keys accessKey and secretKey; add them", spec.CredentialsSecret)
	}
	return e, nil
}

// service is one of Huawei's APIs, by its field under endpoints.
type service string

const (
	cceService service = "cce"
	ecsService service = "ecs"
	vpcService service = "vpc"
	bssService service = "bss"
	evsService service = "evs"
	imsService service = "ims"
	kpsService service = "kps"
	iamService service = "iam"
)

// optional reports whether a group works without the service.
func (s service) optional() bool { return s != cceService && s != ecsService && s != vpcService }

// global reports whether the service belongs to the account, and not to a project.
func (s service) global() bool { return s == bssService || s == iamService }

var errNoEndpoint = errors.New("the group has no endpoint for the service")

// regionsMu guards the SDK's table of regions, which is filled on demand with no lock.
var regionsMu sync.Mutex

// url returns one address only: given several, the SDK sends a failed request again to the next.
func (e endpoint) url(s service) (string, error) {
	known := map[service]struct {
		override v1alpha1.URL
		regionOf func(string) (*region.Region, error)
	}{
		cceService: {e.overrides.CCE, cceregion.SafeValueOf},
		ecsService: {e.overrides.ECS, ecsregion.SafeValueOf},
		vpcService: {e.overrides.VPC, vpcregion.SafeValueOf},
		evsService: {e.overrides.EVS, evsregion.SafeValueOf},
		imsService: {e.overrides.IMS, imsregion.SafeValueOf},
		kpsService: {e.overrides.KPS, kpsregion.SafeValueOf},
		iamService: {e.overrides.IAM, iamregion.SafeValueOf},
	}[s]
	if known.override != "" {
		return overridden(s, known.override)
	}
	// A group that overrides an endpoint may not be on Huawei's public cloud, which must not get its signed requests.
	if s.optional() && e.overrides != (v1alpha1.HuaweiEndpoints{}) {
		return "", errNoEndpoint
	}
	regionsMu.Lock()
	defer regionsMu.Unlock()
	r, err := known.regionOf(e.region)
	switch {
	case err == nil && len(r.Endpoints) > 0:
		return r.Endpoints[0], nil
	case s.optional():
		return "", errNoEndpoint
	}
	return "", invalid(v1alpha1.ReasonInvalidServer, "region", "the address of %s in %q is not known; correct the region, or set endpoints.%s", strings.ToUpper(string(s)), e.region, s)
}

func overridden(s service, override v1alpha1.URL) (string, error) {
	address := strings.TrimRight(string(override), "/")
	if u, err := url.Parse(address); err != nil || u.Path != "" {
		return "", invalid(v1alpha1.ReasonInvalidServer, "endpoints."+string(s), "Huawei's SDK would drop the path of %s; give only a scheme, a host and a port", address)
	}
	return address, nil
}

// priceURL returns the address of BSS, or none where the group may not be on Huawei's public cloud.
// BSS belongs to the account's site, which the region only suggests.
func (e endpoint) priceURL() (string, error) {
	if e.overrides.BSS != "" {
		return overridden(bssService, e.overrides.BSS)
	}
	if e.overrides != (v1alpha1.HuaweiEndpoints{}) {
		return "", nil
	}
	switch cce, err := e.url(cceService); {
	case strings.HasSuffix(cce, ".myhuaweicloud.eu"):
		return "https://bss.myhuaweicloud.eu", nil
	case !strings.HasSuffix(cce, ".myhuaweicloud.com"):
		return "", err
	case strings.HasPrefix(e.region, "cn-"):
		return "https://bss.myhuaweicloud.com", nil
	}
	return "https://bss-intl.myhuaweicloud.com", nil
}
