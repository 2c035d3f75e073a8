package service

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/internal/spec"
	pb "github.com/managednode/operator/plugins/clusterautoscaler/internal/externalgrpc"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/forecast"
)

// NodeGroupTemplateNodeInfo returns the group's next Node, in the old and the new form at once.
func (s *Service) NodeGroupTemplateNodeInfo(ctx context.Context, req *pb.NodeGroupTemplateNodeInfoRequest) (*pb.NodeGroupTemplateNodeInfoResponse, error) {
	f, err := s.forecast(ctx, req.GetId())
	if status.Code(err) == codes.FailedPrecondition {
		// Unimplemented makes the autoscaler skip this group. Another error can halt its loop for all groups.
		s.log.Info("Offering no template", "nodegroup", req.GetId(), "why", status.Convert(err).Message())
		return nil, status.Error(codes.Unimplemented, status.Convert(err).Message())
	} else if err != nil {
		return nil, err
	}
	data, err := f.Node().Marshal()
	return &pb.NodeGroupTemplateNodeInfoResponse{NodeInfo: data, NodeBytes: data}, err
}

// PricingNodePrice prices a new node of a group. The autoscaler asks with a renamed copy of the
// template or of a live Node, and both carry the group's annotation.
func (s *Service) PricingNodePrice(ctx context.Context, req *pb.PricingNodePriceRequest) (*pb.PricingNodePriceResponse, error) {
	period, err := hours(req)
	if err != nil {
		return nil, err
	}
	f, err := s.forecast(ctx, req.GetNode().GetAnnotations()[spec.GroupAnnotation])
	if err != nil {
		return nil, err
	}
	return &pb.PricingNodePriceResponse{Price: period * f.PricePerHour()}, nil
}

// PricingPodPrice estimates a pod's price from its requests.
func (*Service) PricingPodPrice(_ context.Context, req *pb.PricingPodPriceRequest) (*pb.PricingPodPriceResponse, error) {
	period, err := hours(req)
	if err != nil {
		return nil, err
	}
	data := req.GetPodBytes()
	if len(data) == 0 {
		data = req.GetPod()
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(data); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "reading the pod: %v", err)
	}
	return &pb.PricingPodPriceResponse{Price: period * forecast.PodPricePerHour(&pod)}, nil
}

func (s *Service) forecast(ctx context.Context, name string) (*forecast.Forecast, error) {
	g, err := findGroup(ctx, s.recent, name)
	if err != nil {
		return nil, err
	}
	f, err := forecast.Of(g.NodeGroup)
	if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "NodeGroup %s cannot create an autoscaled node: %v", name, err)
	}
	return f, nil
}

// timed is a request that gives a period, in the new form or the old.
type timed interface {
	GetStartTimestamp() *timestamppb.Timestamp
	GetEndTimestamp() *timestamppb.Timestamp
	GetStartTime() *timestamppb.Timestamp
	GetEndTime() *timestamppb.Timestamp
}

func hours(req timed) (float64, error) {
	start, end := cmp.Or(req.GetStartTimestamp(), req.GetStartTime()), cmp.Or(req.GetEndTimestamp(), req.GetEndTime())
	if start == nil || end == nil || end.AsTime().Before(start.AsTime()) {
		return 0, status.Error(codes.InvalidArgument, "a price needs a start time, and an end time that is not before it")
	}
	return end.AsTime().Sub(start.AsTime()).Hours(), nil
}
