package service

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	pb "github.com/managednode/operator/plugins/clusterautoscaler/internal/externalgrpc"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/instance"
)

// parallelWrites lets a large change fit into the five seconds that the autoscaler gives a call.
const parallelWrites = 16

// NodeGroupTargetSize counts the autoscaled nodes that are not being deleted.
func (s *Service) NodeGroupTargetSize(ctx context.Context, req *pb.NodeGroupTargetSizeRequest) (*pb.NodeGroupTargetSizeResponse, error) {
	g, err := findGroup(ctx, s.read, req.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.NodeGroupTargetSizeResponse{TargetSize: instance.Target(g.nodes)}, nil
}

// NodeGroupIncreaseSize creates ManagedNodes, and does not wait for their machines.
func (s *Service) NodeGroupIncreaseSize(ctx context.Context, req *pb.NodeGroupIncreaseSizeRequest) (*pb.NodeGroupIncreaseSizeResponse, error) {
	if req.GetDelta() <= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "delta is %d; it must be above zero", req.GetDelta())
	}
	s.resizing.Lock()
	defer s.resizing.Unlock()
	g, err := findGroup(ctx, s.read, req.GetId())
	if err != nil {
		return nil, err
	}
	if g.DeletionTimestamp != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "NodeGroup %s is being deleted", g.Name)
	}
	if size, most := instance.Target(g.nodes), g.Spec.Autoscaling.MaxSize; req.GetDelta() > most-size {
		return nil, status.Errorf(codes.FailedPrecondition, "NodeGroup %s has %d autoscaled nodes, and %d more would exceed its maxSize of %d", g.Name, size, req.GetDelta(), most)
	}
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for range req.GetDelta() {
		writes.Go(func() error { return s.create(ctx, instance.New(g.NodeGroup)) })
	}
	return &pb.NodeGroupIncreaseSizeResponse{}, writes.Wait()
}

// NodeGroupDeleteNodes deletes the named nodes, or none if one of them is not the autoscaler's to delete.
// It leaves minSize to the autoscaler, which must be able to delete a failed launch at any size.
func (s *Service) NodeGroupDeleteNodes(ctx context.Context, req *pb.NodeGroupDeleteNodesRequest) (*pb.NodeGroupDeleteNodesResponse, error) {
	s.resizing.Lock()
	defer s.resizing.Unlock()
	g, err := findGroup(ctx, s.read, req.GetId())
	if err != nil {
		return nil, err
	}
	var named []*v1alpha1.ManagedNode
	for _, node := range req.GetNodes() {
		switch mn := g.byID[node.GetProviderID()]; {
		case mn == nil:
			return nil, status.Errorf(codes.NotFound, "%s (%s) is not an autoscaled node of NodeGroup %s", node.GetName(), node.GetProviderID(), g.Name)
		case mn.Spec.DeletionProtection:
			return nil, status.Errorf(codes.FailedPrecondition, "ManagedNode %s has spec.deletionProtection set", mn.Name)
		case mn.DecodeError != "":
			return nil, status.Errorf(codes.FailedPrecondition, "ManagedNode %s: %s", mn.Name, mn.DecodeError)
		case mn.DeletionTimestamp == nil:
			named = append(named, mn)
		}
	}
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for _, mn := range named {
		writes.Go(func() error { return s.delete(ctx, mn, client.Preconditions{UID: &mn.UID}) })
	}
	return &pb.NodeGroupDeleteNodesResponse{}, writes.Wait()
}

// NodeGroupDecreaseTargetSize deletes only nodes that have never joined.
func (s *Service) NodeGroupDecreaseTargetSize(ctx context.Context, req *pb.NodeGroupDecreaseTargetSizeRequest) (*pb.NodeGroupDecreaseTargetSizeResponse, error) {
	if req.GetDelta() >= 0 {
		return nil, status.Errorf(codes.InvalidArgument, "delta is %d; it must be below zero", req.GetDelta())
	}
	s.resizing.Lock()
	defer s.resizing.Unlock()
	left := -int64(req.GetDelta())
	return &pb.NodeGroupDecreaseTargetSizeResponse{}, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		g, err := findGroup(ctx, s.read, req.GetId())
		if err != nil {
			return err
		}
		pending := instance.Cancelable(g.nodes)
		if int64(len(pending)) < left {
			return status.Errorf(codes.FailedPrecondition, "cannot cancel %d nodes of NodeGroup %s: only %d have yet to join", left, g.Name, len(pending))
		}
		for _, mn := range pending[:left] {
			// The resource version protects a node that has joined since the list.
			if err := s.delete(ctx, mn, client.Preconditions{UID: &mn.UID, ResourceVersion: &mn.ResourceVersion}); err != nil {
				return err
			}
			left--
		}
		return nil
	})
}

func (s *Service) create(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	if err := s.client.Create(ctx, mn, client.FieldOwner(instance.FieldManager)); err != nil {
		return fmt.Errorf("creating ManagedNode %s: %w", mn.Name, err)
	}
	s.log.Info("Created a ManagedNode", "name", mn.Name, "nodegroup", mn.Spec.NodeGroup)
	return nil
}

func (s *Service) delete(ctx context.Context, mn *v1alpha1.ManagedNode, only client.Preconditions) error {
	if err := client.IgnoreNotFound(s.client.Delete(ctx, mn, only)); err != nil {
		return fmt.Errorf("deleting ManagedNode %s: %w", mn.Name, err)
	}
	s.log.Info("Deleted a ManagedNode", "name", mn.Name, "nodegroup", mn.Spec.NodeGroup)
	return nil
}
