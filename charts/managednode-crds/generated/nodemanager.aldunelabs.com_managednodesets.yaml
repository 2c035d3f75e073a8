---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: managednodesets.nodemanager.aldunelabs.com
spec:
  group: nodemanager.aldunelabs.com
  names:
    kind: ManagedNodeSet
    listKind: ManagedNodeSetList
    plural: managednodesets
    shortNames:
    - mns
    singular: managednodeset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.nodegroup
      name: Group
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.upToDateReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'ManagedNodeSet makes ManagedNodes with stable names: the set
          worker makes worker-0, worker-1, and so on.'
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ManagedNodeSetSpec says how many nodes you want, and what
              they are like.
            properties:
              movedFrom:
                description: MovedFrom is the set's first name, if you rename it.
                  Each member takes over the machine of the old member with its number.
                  Immutable.
                maxLength: 58
                type: string
                x-kubernetes-validations:
                - message: must be the name of a ManagedNodeSet
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              replicas:
                default: 1
                description: 'Replicas is the number of members. Lowering it drains
                  and removes the highest numbers first. Default: 1.'
                format: int32
                maximum: 5000
                minimum: 0
                type: integer
              template:
                description: Template describes each member. An edit reaches the members
                  as an edit to their own manifests would.
                properties:
                  metadata:
                    description: Metadata is for the ManagedNodes. The labels and
                      annotations of their Nodes are in spec.
                    properties:
                      annotations:
                        additionalProperties:
                          description: MetadataValue is the value of a label or an
                            annotation.
                          maxLength: 2048
                          type: string
                        description: Annotations are put on each member.
                        maxProperties: 64
                        type: object
                      labels:
                        additionalProperties:
                          description: MetadataValue is the value of a label or an
                            annotation.
                          maxLength: 2048
                          type: string
                        description: Labels are put on each member.
                        maxProperties: 64
                        type: object
                    type: object
                  spec:
                    description: Spec is the spec of each member.
                    properties:
                      allowDeployment:
                        description: AllowDeployment lets workloads run on a control-plane
                          node. Edits apply to the running Node. Workers ignore it.
                        type: boolean
                      annotations:
                        description: Annotations are set on the Node, each written
                          as key=value. Edits apply to the running Node.
                        items:
                          description: Annotation is key=value, split at the first
                            "=". Without "=" the value is empty.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: must be key=value, where the key may have a DNS
                              prefix and a slash, and its name is at most 63 letters,
                              digits, '-', '_' or '.' that begin and end with a letter
                              or digit
                            rule: self.matches('^$|^((?i)[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=|$)')
                              && !self.matches('^[^=/]{254}')
                          - message: keys under nodemanager.aldunelabs.com/ and cluster.autoscaler.nodegroup/
                              belong to the operator; choose another prefix
                            rule: '!self.matches(''^(nodemanager[.]aldunelabs[.]com|cluster[.]autoscaler[.]nodegroup)/'')'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      capacityType:
                        description: |-
                          CapacityType is on-demand, or one of the capacityTypes in the group's status.offerings.
                          The cloud can take a spot machine back at any time. Default: on-demand.
                        enum:
                        - on-demand
                        - spot
                        - saving-plan
                        type: string
                      controlPlane:
                        description: ControlPlane makes this a control-plane node.
                          The group must set controlPlane. Immutable.
                        type: boolean
                      deletionPolicy:
                        description: |-
                          DeletionPolicy says what deleting this object does. Delete drains the Node and destroys the machine.
                          Retain leaves both as they are. Default: Retain if providerID is set, otherwise Delete.
                        enum:
                        - Delete
                        - Retain
                        type: string
                      deletionProtection:
                        description: DeletionProtection keeps the machine and its
                          Node untouched if this object is deleted.
                        type: boolean
                      diskSizeInMb:
                        description: DiskSizeInMb is the boot disk's size in MiB.
                          If the template's disk or the cloud's minimum is bigger,
                          that is used.
                        format: int32
                        maximum: 65011712
                        minimum: 1024
                        type: integer
                      diskType:
                        description: 'DiskType is the boot disk''s type, one of the
                          group''s status.diskTypes. Default: the group''s.'
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      disks:
                        description: Disks are data disks. They override the group's
                          disks by name, and an item with another name adds a disk.
                        items:
                          description: Disk is a data disk, which outlives the node's
                            machine. A ManagedNode's item overrides its group's item
                            of the same name, field by field.
                          properties:
                            deletionPolicy:
                              description: |-
                                DeletionPolicy says what happens to the disk when the ManagedNode is deleted, or the disk is removed from the list.
                                Default: Retain. Autoscaled nodes always use Delete.
                              enum:
                              - Delete
                              - Retain
                              type: string
                            filesystem:
                              description: 'Filesystem is ext4 or xfs. A disk that
                                holds any data is never formatted. Default: a raw
                                device.'
                              enum:
                              - ext4
                              - xfs
                              type: string
                            mountPath:
                              description: MountPath is where the file system is mounted.
                                The kubelet does not start without it.
                              maxLength: 255
                              type: string
                              x-kubernetes-validations:
                              - message: must be an absolute path of letters, digits,
                                  '-', '_' and '.', such as /var/lib/longhorn
                                rule: self.matches('^(/[-A-Za-z0-9._]+)+/?$')
                            name:
                              description: Name identifies the disk. The guest sees
                                it as /dev/disk/by-managednode/NAME.
                              maxLength: 24
                              type: string
                              x-kubernetes-validations:
                              - message: must be lower-case letters, digits and '-',
                                  such as data or osd0, and not root
                                rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                                  && self != 'root'
                            size:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^[0-9]{1,8}([.][0-9]{1,3})?(M|G|T|Mi|Gi|Ti)$
                              anyOf:
                              - type: integer
                              - type: string
                              description: Size is a quantity such as 500Gi. It can
                                grow, and never shrinks. The node or its group must
                                set it.
                              maxLength: 16
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number with the unit Mi, Gi, Ti,
                                  M, G or T, such as 500Gi
                                rule: type(self) == string
                            type:
                              description: 'Type is one of the group''s status.diskTypes.
                                It cannot change once the disk exists. Default: the
                                group''s.'
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          required:
                          - name
                          type: object
                        maxItems: 24
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      gpus:
                        description: 'GPUs are the machine''s GPUs. Default: those
                          of its machine type.'
                        properties:
                          count:
                            description: 'Count is the number of GPUs. Default: 1.'
                            format: int32
                            maximum: 64
                            minimum: 1
                            type: integer
                          type:
                            description: Type is one of the group's gpuTypes. On a
                              cloud with flavors it is a GPU type in the group's status.offerings,
                              or the name of a flavor that has GPUs.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: must be letters, digits, '-', '_' or '.' that
                                begin and end with a letter or digit
                              rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        required:
                        - type
                        type: object
                      kubelet:
                        description: Kubelet has kubelet settings. An edit restarts
                          the kubelet, and leaves its pods running.
                        properties:
                          cpuCFSQuota:
                            description: CPUCFSQuota enforces CPU limits.
                            type: boolean
                          evictionHard:
                            additionalProperties:
                              description: Threshold is a quantity such as 500Mi,
                                or a percentage such as 10%.
                              maxLength: 24
                              type: string
                              x-kubernetes-validations:
                              - message: must be a quantity such as 500Mi or a percentage
                                  such as 10%
                                rule: self.matches('^((100|[0-9]{1,2}([.][0-9]+)?)%|[1-9][0-9]{0,14}([.][0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)?)$')
                            description: EvictionHard maps signals to the levels at
                              which pods are evicted at once. A signal that is left
                              out keeps its default; 0% turns it off.
                            maxProperties: 6
                            type: object
                            x-kubernetes-validations:
                            - message: keys must be memory.available, nodefs.available,
                                nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                                or pid.available
                              rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                          evictionMaxPodGracePeriod:
                            description: EvictionMaxPodGracePeriod caps, in seconds,
                              a pod's grace period in a soft eviction.
                            format: int32
                            maximum: 86400
                            minimum: 0
                            type: integer
                          evictionSoft:
                            additionalProperties:
                              description: Threshold is a quantity such as 500Mi,
                                or a percentage such as 10%.
                              maxLength: 24
                              type: string
                              x-kubernetes-validations:
                              - message: must be a quantity such as 500Mi or a percentage
                                  such as 10%
                                rule: self.matches('^((100|[0-9]{1,2}([.][0-9]+)?)%|[1-9][0-9]{0,14}([.][0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)?)$')
                            description: EvictionSoft maps signals to the levels at
                              which pods are evicted after a grace period.
                            maxProperties: 6
                            type: object
                            x-kubernetes-validations:
                            - message: keys must be memory.available, nodefs.available,
                                nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                                or pid.available
                              rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                          evictionSoftGracePeriod:
                            additionalProperties:
                              maxLength: 24
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration above zero, such as 90s,
                                  10m or 1h30m
                                rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') &&
                                  self.matches('[1-9]')
                            description: EvictionSoftGracePeriod gives the grace period
                              of each signal in evictionSoft.
                            maxProperties: 6
                            type: object
                            x-kubernetes-validations:
                            - message: keys must be memory.available, nodefs.available,
                                nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                                or pid.available
                              rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                          imageGCHighThresholdPercent:
                            description: ImageGCHighThresholdPercent is the disk usage
                              at which unused images are removed.
                            format: int32
                            maximum: 100
                            minimum: 1
                            type: integer
                          imageGCLowThresholdPercent:
                            description: ImageGCLowThresholdPercent is the disk usage
                              at which the removal of unused images stops.
                            format: int32
                            maximum: 99
                            minimum: 0
                            type: integer
                          kubeReserved:
                            description: KubeReserved is set aside for Kubernetes'
                              own daemons.
                            properties:
                              cpu:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is a quantity such as 200m.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              ephemeral-storage:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: EphemeralStorage is a quantity such as
                                  1Gi.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              memory:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is a quantity such as 512Mi.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              pid:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: PID is a number of process IDs.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                            type: object
                          maxPods:
                            description: MaxPods is the maximum number of pods on
                              the node.
                            format: int32
                            maximum: 4096
                            minimum: 1
                            type: integer
                          systemReserved:
                            description: SystemReserved is set aside for the operating
                              system.
                            properties:
                              cpu:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is a quantity such as 200m.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              ephemeral-storage:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: EphemeralStorage is a quantity such as
                                  1Gi.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              memory:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is a quantity such as 512Mi.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                              pid:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^[0-9]{1,15}([.][0-9]{1,6})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: PID is a number of process IDs.
                                maxLength: 24
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                      kubernetesVersion:
                        description: 'KubernetesVersion is the version of the node''s
                          kubelet. An edit upgrades the node in place. Default: the
                          group''s, or else the image''s.'
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: must be a whole version such as 1.34.3, or 1.34.3+k3s2
                          rule: self.matches('^v?1[.][1-9][0-9]{1,2}[.](0|[1-9][0-9]{0,2})([+](k3s|rke2r)[0-9]{1,2})?$')
                      labels:
                        description: Labels are set on the Node, each written as key=value.
                          Edits apply to the running Node.
                        items:
                          description: Label is key=value, split at the first "=".
                            Without "=" the value is empty.
                          maxLength: 381
                          type: string
                          x-kubernetes-validations:
                          - message: must be key=value, where the key may have a DNS
                              prefix and a slash, and name and value are at most 63
                              letters, digits, '-', '_' or '.' that begin and end
                              with a letter or digit
                            rule: self.matches('^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?)?$')
                              && !self.matches('^[^=/]{254}')
                          - message: keys under nodemanager.aldunelabs.com/ and cluster.autoscaler.nodegroup/
                              belong to the operator; choose another prefix
                            rule: '!self.matches(''^(nodemanager[.]aldunelabs[.]com|cluster[.]autoscaler[.]nodegroup)/'')'
                          - message: control-plane role labels cannot be set by hand;
                              remove this label
                            rule: '!self.matches(''^(node-role[.]kubernetes[.]io/(control-plane|master|etcd)|master)(=|$)'')'
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      machineType:
                        description: |-
                          MachineType names one of the group's machineTypes, or a flavor in the group's status.offerings.
                          It supplies the sizes that you omit.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      memorySizeInMb:
                        description: MemorySizeInMb is the memory in MiB.
                        format: int32
                        maximum: 33554432
                        minimum: 512
                        type: integer
                      movedFrom:
                        description: |-
                          MovedFrom is the node's first name, if you rename it. Once the old ManagedNode is deleted, this one takes over its machine,
                          its addresses and its disks, with no drain. The Node keeps its name. Leave the field in the manifest, also for a later rename.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a ManagedNode
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      networkPlan:
                        description: 'NetworkPlan is how the machine''s traffic is
                          paid for, one of the group''s status.networkPlans. Default:
                          the first.'
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      networks:
                        description: Networks override the group's networks, field
                          by field. An item for another network adds an interface.
                        items:
                          description: |-
                            Network is one network interface. A ManagedNode's item overrides its group's item for the
                            same network, field by field. For that reason, no field has a default in the schema.
                          properties:
                            adapter:
                              description: 'Adapter is the type of the virtual network
                                card on vSphere. Default: vmxnet3.'
                              enum:
                              - vmxnet3
                              - e1000
                              - e1000e
                              type: string
                            address:
                              description: |-
                                Address is a static address. Write it with a /prefix, or set netmask.
                                It turns DHCP off unless this item also says dhcp: true.
                              maxLength: 43
                              type: string
                              x-kubernetes-validations:
                              - message: must be an IP address, such as 10.0.0.80,
                                  10.0.0.80/24 or fd00::80/64
                                rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                            addresses:
                              description: Addresses are additional static addresses
                                for dual stack, each with a /prefix.
                              items:
                                description: Address is an IPv4 or IPv6 address, with
                                  or without a prefix length.
                                maxLength: 43
                                type: string
                                x-kubernetes-validations:
                                - message: must be an IP address, such as 10.0.0.80,
                                    10.0.0.80/24 or fd00::80/64
                                  rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            dhcp:
                              description: 'DHCP asks for an IPv4 lease. Default:
                                true unless the interface has a static address or
                                dhcp6.'
                              type: boolean
                            dhcp6:
                              description: 'DHCP6 asks for an IPv6 lease. Default:
                                false.'
                              type: boolean
                            gateway:
                              description: |-
                                Gateway is the next hop of the default route. A node inherits its group's gateway if it has a static
                                address that is in the gateway's subnet or has no subnet. Any static address inherits a link-local gateway.
                              maxLength: 39
                              type: string
                              x-kubernetes-validations:
                              - message: must be an IP address without a prefix length,
                                  such as 10.0.0.1 or fd00::1
                                rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                            mac-address:
                              description: MACAddress is a unicast MAC address. If
                                it is omitted, generate or ignore, the cloud assigns
                                one.
                              maxLength: 17
                              type: string
                              x-kubernetes-validations:
                              - message: must be a unicast MAC such as 00:50:56:12:34:56,
                                  generate or ignore
                                rule: self.matches('(?i)^(|generate|ignore|[0-9a-f][02468ace](:[0-9a-f]{2}){5})$')
                            mtu:
                              description: MTU is the interface's MTU in bytes.
                              format: int32
                              maximum: 9000
                              minimum: 576
                              type: integer
                            netmask:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Netmask is for an address without a /prefix.
                                It is dotted (255.255.255.0) or a prefix length (24).
                              maxLength: 15
                              pattern: ^(|12[0-8]|1[01][0-9]|[1-9][0-9]?|255[.]255[.]255[.](255|254|252|248|240|224|192|128|0)|255[.]255[.](254|252|248|240|224|192|128|0)[.]0|255[.](254|252|248|240|224|192|128|0)[.]0[.]0|(254|252|248|240|224|192|128)[.]0[.]0[.]0)$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a prefix length from 1 to 128, or
                                  a dotted mask such as 255.255.255.0
                                rule: type(self) != int || (self >= 1 && self <= 128)
                            network:
                              description: Network is the network's name in the cloud.
                                Use its ID if several networks have that name. On
                                libvirt, bridge:NAME is a bridge on the host.
                              maxLength: 255
                              minLength: 1
                              type: string
                            nic:
                              description: 'NIC renames the interface in the guest.
                                Default: the guest''s own name for it.'
                              maxLength: 15
                              type: string
                              x-kubernetes-validations:
                              - message: must be an interface name such as eth0
                                rule: self.matches('^([a-zA-Z][a-zA-Z0-9_-]*)?$')
                            pools:
                              description: |-
                                Pools give each node one address per IP family, unless the node sets its own
                                address or asks for DHCP. Only a NodeGroup can have pools.
                              items:
                                description: AddressPool is a range of static addresses.
                                properties:
                                  from:
                                    description: From is the first address.
                                    maxLength: 39
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be an IP address without a prefix
                                        length, such as 10.0.0.1 or fd00::1
                                      rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                                  prefixLength:
                                    description: PrefixLength is the subnet's prefix
                                      length, such as 24.
                                    format: int32
                                    maximum: 128
                                    minimum: 1
                                    type: integer
                                  to:
                                    description: To is the last address.
                                    maxLength: 39
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be an IP address without a prefix
                                        length, such as 10.0.0.1 or fd00::1
                                      rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                                required:
                                - from
                                - prefixLength
                                - to
                                type: object
                                x-kubernetes-validations:
                                - message: from, to and prefixLength must be of one
                                    address family
                                  rule: size(self.from) > 0 && size(self.to) > 0 &&
                                    self.from.contains(':') == self.to.contains(':')
                                    && (self.from.contains(':') || self.prefixLength
                                    <= 32)
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            primary:
                              description: 'Primary selects the interface that supplies
                                the node IP. Default: the first.'
                              type: boolean
                            routes:
                              description: Routes are static routes. A node's list
                                replaces its group's.
                              items:
                                description: Route is a static route.
                                properties:
                                  metric:
                                    description: Metric is the route's priority. The
                                      route with the lowest metric is used.
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 0
                                    type: integer
                                  to:
                                    description: To is a network in CIDR form, one
                                      address, or "default".
                                    maxLength: 43
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a network such as 172.30.0.0/16,
                                        an IP address, or default
                                      rule: self.matches('^(default|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                                  via:
                                    description: Via is the next hop.
                                    maxLength: 39
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be an IP address without a prefix
                                        length, such as 10.0.0.1 or fd00::1
                                      rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                                required:
                                - to
                                - via
                                type: object
                                x-kubernetes-validations:
                                - message: via must be an address of the same family
                                    as to
                                  rule: size(self.via) > 0 && (self.to == 'default'
                                    || self.to.contains(':') == self.via.contains(':'))
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            use-dhcp-routes:
                              description: 'UseDHCPRoutes installs the routes that
                                come with a lease. Default: true.'
                              type: boolean
                          required:
                          - network
                          type: object
                          x-kubernetes-validations:
                          - message: every item of addresses needs a prefix length,
                              such as fd00::80/64
                            rule: '!has(self.addresses) || self.addresses.all(a, a.contains(''/''))'
                        maxItems: 10
                        type: array
                        x-kubernetes-list-map-keys:
                        - network
                        x-kubernetes-list-type: map
                        x-kubernetes-validations:
                        - message: only one network can be primary
                          rule: self.filter(n, has(n.primary) && n.primary).size()
                            <= 1
                        - message: pools belong to the NodeGroup; set them there
                          rule: self.all(n, !has(n.pools))
                      nodeName:
                        description: 'NodeName names the VM, the host and the Node.
                          Default: movedFrom, or else metadata.name. Immutable.'
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be a host name: lower-case letters, digits,
                            ''-'' and ''.'''
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      nodegroup:
                        description: NodeGroup names the NodeGroup that says where
                          and how the node is created. Immutable.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a NodeGroup
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      powerState:
                        description: 'PowerState is Running or Stopped. A stopped
                          node is drained and shut down, and its machine is kept.
                          Default: Running.'
                        enum:
                        - Running
                        - Stopped
                        type: string
                      providerID:
                        description: ProviderID adopts the machine of an existing
                          Node instead of creating one. The group must set allowAdoption.
                          Immutable.
                        maxLength: 255
                        minLength: 1
                        type: string
                      spread:
                        description: Spread keeps this node off the hosts of the other
                          members of a spread group.
                        properties:
                          group:
                            description: Group names the spread group. All ManagedNodes
                              that give the same name are its members, whatever their
                              NodeGroup.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: must be letters, digits, '-', '_' or '.' that
                                begin and end with a letter or digit
                              rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          required:
                            description: 'Required makes a new machine wait while
                              every host has a member. If false, it goes to a host
                              with the fewest. Default: true.'
                            type: boolean
                        required:
                        - group
                        type: object
                      startupTaints:
                        description: |-
                          StartupTaints are set only when the Node registers, for another controller to remove.
                          The operator never puts them back, and Ready ignores them.
                        items:
                          description: Taint is a taint on the Node.
                          properties:
                            effect:
                              description: Effect is what happens to pods that do
                                not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Key has the form of a label key.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must have the form of a label key, such as
                                  dedicated or example.com/gpu
                                rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                  && !self.matches('^[^/]{254}')
                              - message: keys under nodemanager.aldunelabs.com/ belong
                                  to the operator; choose another prefix
                                rule: '!self.startsWith(''nodemanager.aldunelabs.com/'')'
                            value:
                              description: Value has the form of a label value.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$')
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      taints:
                        description: Taints are set on the Node when it registers.
                          Edits apply to the running Node.
                        items:
                          description: Taint is a taint on the Node.
                          properties:
                            effect:
                              description: Effect is what happens to pods that do
                                not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Key has the form of a label key.
                              maxLength: 317
                              type: string
                              x-kubernetes-validations:
                              - message: must have the form of a label key, such as
                                  dedicated or example.com/gpu
                                rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                  && !self.matches('^[^/]{254}')
                              - message: keys under nodemanager.aldunelabs.com/ belong
                                  to the operator; choose another prefix
                                rule: '!self.startsWith(''nodemanager.aldunelabs.com/'')'
                            value:
                              description: Value has the form of a label value.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$')
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      updatePolicy:
                        description: |-
                          UpdatePolicy says which updates run without approval: none with Manual, all but Replace
                          with InPlace, and all with Replace. Default: the group's.
                        enum:
                        - Manual
                        - InPlace
                        - Replace
                        type: string
                      vcpus:
                        description: VCPUs is the number of virtual CPUs.
                        format: int32
                        maximum: 1024
                        minimum: 1
                        type: integer
                      zone:
                        description: 'Zone names one of the group''s zones. Default:
                          the group''s own placement, or the first zone that has capacity.'
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    required:
                    - nodegroup
                    type: object
                    x-kubernetes-validations:
                    - message: nodegroup is immutable; delete this ManagedNode and
                        create another
                      rule: self.nodegroup == oldSelf.nodegroup
                    - message: nodeName is immutable; delete this ManagedNode and
                        create another
                      rule: has(self.nodeName) == has(oldSelf.nodeName) && (!has(self.nodeName)
                        || self.nodeName == oldSelf.nodeName)
                    - message: controlPlane is immutable; delete this ManagedNode
                        and create another
                      rule: (has(self.controlPlane) && self.controlPlane) == (has(oldSelf.controlPlane)
                        && oldSelf.controlPlane)
                    - message: providerID is immutable; delete this ManagedNode and
                        create another
                      rule: has(self.providerID) == has(oldSelf.providerID) && (!has(self.providerID)
                        || self.providerID == oldSelf.providerID)
                required:
                - spec
                type: object
                x-kubernetes-validations:
                - message: spec.nodeName, spec.providerID and spec.movedFrom belong
                    to one node; remove them from the template
                  rule: '!has(self.spec.nodeName) && !has(self.spec.providerID) &&
                    !has(self.spec.movedFrom)'
                - message: 'spec.networks: an address belongs to one node; use DHCP,
                    or pools in the NodeGroup'
                  rule: '!has(self.spec.networks) || self.spec.networks.all(n, !has(n.address)
                    && !has(n.addresses))'
                - message: 'spec.networks: a literal mac-address belongs to one node;
                    remove it from the template'
                  rule: '!has(self.spec.networks) || self.spec.networks.all(n, !has(n.mac__dash__address)
                    || !n.mac__dash__address.contains('':''))'
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: movedFrom is immutable, because the members find their machines
                by it; put it back
              rule: has(self.movedFrom) == has(oldSelf.movedFrom) && (!has(self.movedFrom)
                || self.movedFrom == oldSelf.movedFrom)
          status:
            default: {}
            description: ManagedNodeSetStatus is the observed state of a set.
            properties:
              conditions:
                description: Conditions are Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              movingReplicas:
                description: MovingReplicas is the number of members whose machine
                  another ManagedNode takes over once they are deleted.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              readyReplicas:
                default: 0
                description: ReadyReplicas is the number of members that are Ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              replicas:
                default: 0
                description: Replicas is the number of members, including those that
                  are being removed.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              selector:
                description: Selector is a label selector for the members.
                type: string
              upToDateReplicas:
                default: 0
                description: UpToDateReplicas is the number of members whose machine
                  matches the template and the group.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name and a number become a host name, so it can have at
            most 58 characters; shorten it
          rule: size(self.metadata.name) <= 58
        - message: spec.movedFrom is this set's own name; remove it, or name the old
            set
          rule: '!has(self.spec.movedFrom) || self.spec.movedFrom != self.metadata.name'
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
