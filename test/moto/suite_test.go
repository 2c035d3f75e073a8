//go:build moto

// Package moto tests the AWS provider against a moto server, which others have written from AWS's API. See make test-moto.
package moto

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/test/sandbox"
	fake "github.com/managednode/operator/test/sandbox/aws"
)

const region, zone, timeout = "us-east-1", "us-east-1a", 2 * time.Minute

var (
	ctx      = context.Background()
	config   aws.Config
	compute  *ec2.Client
	queueURL *string
	secret   = providers.Secret{"AWS_ACCESS_KEY_ID": []byte("testing"), "AWS_SECRET_ACCESS_KEY": []byte(fake.SecretKey)}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	fake.Isolate()
	ctrl.SetLogger(logr.Discard())
	address := sandbox.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	server := exec.CommandContext(ctx, os.Getenv("MOTO"), "--host", host, "--port", port)
	server.Env = append(os.Environ(), "MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION=true", "MOTO_ENABLE_AMI_VALIDATION=true")
	log := must(os.CreateTemp("", "moto-*.log"))
	process := must(sandbox.StartProcess(server, log))
	defer process.Kill()
	must(0, wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil, nil
	}))
	config = aws.Config{Region: region, BaseEndpoint: new("http://" + address), Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""), HTTPClient: smithyhttp.ClientDoFunc(do)}
	compute = ec2.NewFromConfig(config)
	fillAccount()
	if m.Run() != 0 {
		fmt.Println("moto's log is in", log.Name())
	} else {
		_ = os.Remove(log.Name())
	}
}

// do keeps the SDK from closing a connection under a quick reply, as the provider does.
func do(r *http.Request) (*http.Response, error) {
	if r.ContentLength > 0 {
		r.Body = struct{ io.ReadCloser }{r.Body}
	}
	return http.DefaultClient.Do(r)
}

func tagged(kind types.ResourceType, key, value string) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: &key, Value: &value}}}}
}

func fillAccount() {
	vpc := must(compute.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	var subnets []string
	for i, name := range []string{"nodes", "storage"} {
		subnets = append(subnets, *must(compute.CreateSubnet(ctx, &ec2.CreateSubnetInput{
			VpcId: vpc, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i)), AvailabilityZone: new(zone), TagSpecifications: tagged(types.ResourceTypeSubnet, "tier", name),
		})).Subnet.SubnetId)
	}
	must(compute.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("nodes"), Description: new("nodes"), TagSpecifications: tagged(types.ResourceTypeSecurityGroup, "Name", "nodes")}))

	// moto has no EKS image, and its parameter cannot be written.
	for _, architecture := range []string{"x86_64", "arm64"} {
		image := must(compute.DescribeImages(ctx, &ec2.DescribeImagesInput{Filters: []types.Filter{{Name: new("architecture"), Values: []string{architecture}}, {Name: new("name"), Values: []string{"al2023-ami-2023*"}}}})).Images[0]
		must(ssm.NewFromConfig(config).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/images/" + architecture), Value: image.ImageId, Type: "String"}))
	}

	identity := iam.NewFromConfig(config)
	role := must(identity.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("node"), AssumeRolePolicyDocument: new("{}")})).Role
	must(identity.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: new("node")}))
	must(identity.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: new("node"), RoleName: role.RoleName}))
	must(eks.NewFromConfig(config).CreateCluster(ctx, &eks.CreateClusterInput{Name: new("lab"), RoleArn: role.Arn, ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: subnets}}))
	queueURL = must(sqs.NewFromConfig(config).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("interruptions")})).QueueUrl
}

func settings() v1alpha1.Provider {
	return v1alpha1.Provider{AWS: &v1alpha1.AWS{
		Region: region, Endpoint: v1alpha1.URL(*config.BaseEndpoint), CredentialsSecret: "aws", RoleARN: "arn:aws:iam::123456789012:role/operator",
		EKS: &v1alpha1.EKS{Cluster: "lab"}, InstanceProfile: "node", SecurityGroups: []v1alpha1.Selector{"nodes"}, InstanceFamilies: []v1alpha1.Name{"m7i", "c7i", "m7g", "g4dn"},
		AMIs: []v1alpha1.Selector{"resolve:ssm:/images/x86_64", "resolve:ssm:/images/arm64"},
	}}
}

func instances() (all []types.Instance) {
	for _, reservation := range must(compute.DescribeInstances(ctx, &ec2.DescribeInstancesInput{})).Reservations {
		if i := reservation.Instances[0]; i.State.Name != types.InstanceStateNameTerminated {
			all = append(all, i)
		}
	}
	return all
}

func volumes() []types.Volume {
	return must(compute.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{})).Volumes
}

// leftovers has no interfaces, which moto does not delete with their instance.
func leftovers() (names []string) {
	for _, i := range instances() {
		names = append(names, *i.InstanceId)
	}
	for _, v := range volumes() {
		names = append(names, *v.VolumeId)
	}
	return names
}
