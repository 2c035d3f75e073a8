# Nodes for the Bizfly Kubernetes Engine (BKE) cluster that the operator runs in. It needs two Secrets:
#   kubectl -n managednode-system create secret generic bizfly \
#     --from-literal=applicationCredentialID=... --from-literal=applicationCredentialSecret=...
#   kubectl -n managednode-system create secret generic bke --from-literal=token=...
# BKE joins the nodes, so there is no bootstrap.
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: bke
spec:
  provider:
    bizfly:
      region: HaNoi
      credentialsSecret: bizfly
      zones: [HN1, HN2]
      kubernetesVersion: v1.34.3
      bke:
        clusterID: abcdefgh12345678
        tokenSecret: bke
        # New servers need both. Ask Bizfly for https URLs: the ones that it publishes, below,
        # send the cluster's token unencrypted. Uncomment them only if you accept that.
        # joinEndpoint: http://engine.api.k8saas.bizflycloud.vn/engine/cluster_join/abcdefgh12345678
        # logEndpoint: http://engine.api.k8saas.bizflycloud.vn/engine/cluster_log/abcdefgh12345678
  networks:
    - network: cluster-vpc # the cluster's VPC, by name or ID
      dhcp: true
  machineTypes:
    - {name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 40960}
    - {name: large, vcpus: 8, memorySizeInMb: 32768, diskSizeInMb: 81920}
  limits:
    max: {vcpus: 16, memorySizeInMb: 65536}
