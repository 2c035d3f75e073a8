//go:build moto

package moto

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const manifest = `apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: ManagedNode
metadata: {name: db}
spec:
  nodegroup: lab
  machineType: m7g.large
  capacityType: spot
  diskSizeInMb: 30720
  disks: [{name: data, size: 10Gi, deletionPolicy: Delete}]
  labels: [tier=db]
  taints: [{key: dedicated, value: db, effect: NoSchedule}]
  kubelet: {evictionHard: {memory.available: 200Mi}, kubeReserved: {cpu: 100m, memory: 1Gi}}
  networks: [{network: tier=nodes, address: 10.0.0.80/24}, {network: tier=storage}]
`

// machineOf is the instance as its guest would know it, from what moto has stored.
func machineOf(i types.Instance) iaas.Machine {
	stored := must(compute.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: i.InstanceId, Attribute: types.InstanceAttributeNameUserData}))
	cluster := must(eks.NewFromConfig(config).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new("lab")})).Cluster
	return iaas.Machine{
		ID: *i.InstanceId, CPUs: 2, MemoryMiB: 8192, NICs: []iaas.NIC{{MAC: "02:00:00:00:00:01", Address: netip.MustParsePrefix(*i.PrivateIpAddress + "/24")}},
		UserData: must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(base64.StdEncoding.DecodeString(*stored.UserData.Value))))))),
		DiskSerials: func() (serials []string) {
			for _, m := range instances()[0].BlockDeviceMappings {
				serials = append(serials, strings.Replace(*m.Ebs.VolumeId, "-", "", 1))
			}
			return serials
		},
		EKS: &iaas.EKS{
			Cluster: *cluster.Name, Endpoint: *cluster.Endpoint, CA: *cluster.CertificateAuthority.Data, ServiceCIDR: *cluster.KubernetesNetworkConfig.ServiceIpv4Cidr,
			NodeName: *i.PrivateDnsName, ProviderID: "aws:///" + *i.Placement.AvailabilityZone + "/" + *i.InstanceId, Admitted: i.IamInstanceProfile != nil,
		},
	}
}

func TestTheLifeOfASpotNodeOnEKS(t *testing.T) {
	g, cluster := NewWithT(t), must(sandbox.StartCluster(ctx, (*sandbox.Cluster).InstallKustomize))
	defer func() { g.Expect(cluster.Stop()).To(Succeed()) }()
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	fleet := must(guest.Start(cluster.Config, clock.RealClock{}))
	defer fleet.Stop()
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Spec: v1alpha1.NodeGroupSpec{Provider: settings(), Networks: []v1alpha1.Network{{Network: "tier=nodes"}}}}
	spec := group.Spec.Provider.AWS
	spec.Architectures, spec.InterruptionQueue, spec.Tags = []string{"amd64", "arm64"}, "interruptions", []v1alpha1.Tag{{Key: "team", Value: "data"}}
	spec.VolumeTypes, spec.SourceDestCheck = []v1alpha1.EBSVolumeType{{Name: "fast", IOPS: new(int32(4000))}}, new(false)
	g.Expect(cluster.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "aws"}, Data: secret})).To(Succeed())
	g.Expect(cluster.Client.Create(ctx, group)).To(Succeed())
	defer must(cluster.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), io.Discard, "--leader-elect=false", "--metrics-bind-address=0", "--cloud-poll-interval=500ms")).Kill()
	awaits := func(reason string) (mn v1alpha1.ManagedNode) {
		g.Eventually(func() ([]metav1.Condition, error) {
			err := cluster.Client.Get(ctx, client.ObjectKey{Name: "db"}, &mn)
			return mn.Status.Conditions, err
		}).Should(ContainElement(HaveField("Reason", reason)))
		return mn
	}

	must(cluster.Kubectl(ctx, manifest, "apply", "--filename=-"))
	awaits(v1alpha1.ReasonWaitingForNode)
	g.Eventually(instances).Should(HaveLen(1))
	i := instances()[0]
	g.Expect(i).To(And(
		HaveField("InstanceType", types.InstanceTypeM7gLarge), HaveField("PrivateIpAddress", HaveValue(Equal("10.0.0.80"))),
		HaveField("PublicIpAddress", BeNil()), HaveField("NetworkInterfaces", HaveLen(2)), HaveField("Tags", ContainElement(HaveField("Value", HaveValue(Equal("data"))))),
		HaveField("MetadataOptions", And(HaveField("HttpTokens", types.HttpTokensStateRequired), HaveField("HttpPutResponseHopLimit", HaveValue(BeEquivalentTo(1)))))))
	// moto drops the encryption and the IOPS of a volume that comes with a launch.
	g.Eventually(volumes).Should(And(HaveEach(And(HaveField("VolumeType", types.VolumeTypeGp3), HaveField("Attachments", HaveLen(1)))), ConsistOf(
		HaveField("Size", HaveValue(BeEquivalentTo(30))), And(HaveField("Encrypted", HaveValue(BeTrue())), HaveField("Iops", HaveValue(BeEquivalentTo(4000)))))))
	g.Expect(must(cluster.Kubectl(ctx, "", "get", "nodegroup/lab", `--output=jsonpath={.status.offerings[?(@.name=="g4dn.xlarge")].gpus}`))).To(MatchJSON(`{"type": "t4", "count": 1}`))

	t.Log("The API server holds the NodeConfig to nodeadm's own CRD")
	m := machineOf(i)
	nodeConfig := must(guest.NodeConfig(m.UserData)) + "metadata: {name: db}\n"
	must(cluster.Kubectl(ctx, "", "apply", "--filename="+filepath.Join(os.Getenv("NODEADM"), "crds")))
	validate := func(text string) error {
		_, err := cluster.Kubectl(ctx, text, "create", "--dry-run=server", "--validate=strict", "--filename=-")
		return err
	}
	g.Eventually(validate).WithArguments(nodeConfig).Should(Succeed())
	g.Expect(validate(strings.Replace(nodeConfig, "cidr:", "serviceCIDR:", 1))).To(MatchError(ContainSubstring("unknown field")))

	fleet.Hosted().PowerOn(m)
	fleet.Hosted().Initialize(m.ID)
	g.Expect(awaits(v1alpha1.ReasonNodeReady).Status.NodeName).To(Equal(*i.PrivateDnsName))
	g.Expect(fleet.State(m.ID).KubeletArgs).To(And(HaveKeyWithValue("max-pods", "20"), HaveKeyWithValue("kube-reserved", "cpu=100m,memory=1Gi")))

	warning := fmt.Sprintf(`{"detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": %q}}`, m.ID)
	must(sqs.NewFromConfig(config).SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queueURL, MessageBody: &warning}))
	awaits(v1alpha1.ReasonInterrupted)
	must(cluster.Kubectl(ctx, "", "delete", "managednode/db", "--timeout=1m"))
	g.Expect(leftovers()).To(BeEmpty())
}
