---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: managednodes.nodemanager.aldunelabs.com
spec:
  group: nodemanager.aldunelabs.com
  names:
    kind: ManagedNode
    listKind: ManagedNodeList
    plural: managednodes
    shortNames:
    - mn
    singular: managednode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodegroup
      name: Group
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nodename
      name: Node
      type: string
    - jsonPath: .status.addresses[0]
      name: Address
      type: string
    - jsonPath: .status.size.summary
      name: Size
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .status.update.action
      name: Pending
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ManagedNode is one machine, and the Node that runs on it.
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
            description: |-
              ManagedNodeSpec describes the node that you want. Sizes that you omit come from the machine type.
              Without one, the defaults are 2 vCPUs, 2048 MiB of memory, and the group's diskSizeInMb.
            properties:
              allowDeployment:
                description: AllowDeployment lets workloads run on a control-plane
                  node. Edits apply to the running Node. Workers ignore it.
                type: boolean
              annotations:
                description: Annotations are set on the Node, each written as key=value.
                  Edits apply to the running Node.
                items:
                  description: Annotation is key=value, split at the first "=". Without
                    "=" the value is empty.
                  maxLength: 2048
                  type: string
                  x-kubernetes-validations:
                  - message: must be key=value, where the key may have a DNS prefix
                      and a slash, and its name is at most 63 letters, digits, '-',
                      '_' or '.' that begin and end with a letter or digit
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
                description: ControlPlane makes this a control-plane node. The group
                  must set controlPlane. Immutable.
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
                description: DeletionProtection keeps the machine and its Node untouched
                  if this object is deleted.
                type: boolean
              diskSizeInMb:
                description: DiskSizeInMb is the boot disk's size in MiB. If the template's
                  disk or the cloud's minimum is bigger, that is used.
                format: int32
                maximum: 65011712
                minimum: 1024
                type: integer
              diskType:
                description: 'DiskType is the boot disk''s type, one of the group''s
                  status.diskTypes. Default: the group''s.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be letters, digits, '-', '_' or '.' that begin and
                    end with a letter or digit
                  rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
              disks:
                description: Disks are data disks. They override the group's disks
                  by name, and an item with another name adds a disk.
                items:
                  description: Disk is a data disk, which outlives the node's machine.
                    A ManagedNode's item overrides its group's item of the same name,
                    field by field.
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
                      description: 'Filesystem is ext4 or xfs. A disk that holds any
                        data is never formatted. Default: a raw device.'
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
                      - message: must be an absolute path of letters, digits, '-',
                          '_' and '.', such as /var/lib/longhorn
                        rule: self.matches('^(/[-A-Za-z0-9._]+)+/?$')
                    name:
                      description: Name identifies the disk. The guest sees it as
                        /dev/disk/by-managednode/NAME.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be lower-case letters, digits and '-', such
                          as data or osd0, and not root
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$') && self
                          != 'root'
                    size:
                      allOf:
                      - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      - pattern: ^[0-9]{1,8}([.][0-9]{1,3})?(M|G|T|Mi|Gi|Ti)$
                      anyOf:
                      - type: integer
                      - type: string
                      description: Size is a quantity such as 500Gi. It can grow,
                        and never shrinks. The node or its group must set it.
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number with the unit Mi, Gi, Ti, M, G or
                          T, such as 500Gi
                        rule: type(self) == string
                    type:
                      description: 'Type is one of the group''s status.diskTypes.
                        It cannot change once the disk exists. Default: the group''s.'
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters, digits, '-', '_' or '.' that begin
                          and end with a letter or digit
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
                description: 'GPUs are the machine''s GPUs. Default: those of its
                  machine type.'
                properties:
                  count:
                    description: 'Count is the number of GPUs. Default: 1.'
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  type:
                    description: Type is one of the group's gpuTypes. On a cloud with
                      flavors it is a GPU type in the group's status.offerings, or
                      the name of a flavor that has GPUs.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be letters, digits, '-', '_' or '.' that begin
                        and end with a letter or digit
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                required:
                - type
                type: object
              kubelet:
                description: Kubelet has kubelet settings. An edit restarts the kubelet,
                  and leaves its pods running.
                properties:
                  cpuCFSQuota:
                    description: CPUCFSQuota enforces CPU limits.
                    type: boolean
                  evictionHard:
                    additionalProperties:
                      description: Threshold is a quantity such as 500Mi, or a percentage
                        such as 10%.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a quantity such as 500Mi or a percentage
                          such as 10%
                        rule: self.matches('^((100|[0-9]{1,2}([.][0-9]+)?)%|[1-9][0-9]{0,14}([.][0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)?)$')
                    description: EvictionHard maps signals to the levels at which
                      pods are evicted at once. A signal that is left out keeps its
                      default; 0% turns it off.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree or pid.available
                      rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                  evictionMaxPodGracePeriod:
                    description: EvictionMaxPodGracePeriod caps, in seconds, a pod's
                      grace period in a soft eviction.
                    format: int32
                    maximum: 86400
                    minimum: 0
                    type: integer
                  evictionSoft:
                    additionalProperties:
                      description: Threshold is a quantity such as 500Mi, or a percentage
                        such as 10%.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a quantity such as 500Mi or a percentage
                          such as 10%
                        rule: self.matches('^((100|[0-9]{1,2}([.][0-9]+)?)%|[1-9][0-9]{0,14}([.][0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)?)$')
                    description: EvictionSoft maps signals to the levels at which
                      pods are evicted after a grace period.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree or pid.available
                      rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                  evictionSoftGracePeriod:
                    additionalProperties:
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration above zero, such as 90s, 10m or
                          1h30m
                        rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                    description: EvictionSoftGracePeriod gives the grace period of
                      each signal in evictionSoft.
                    maxProperties: 6
                    type: object
                    x-kubernetes-validations:
                    - message: keys must be memory.available, nodefs.available, nodefs.inodesFree,
                        imagefs.available, imagefs.inodesFree or pid.available
                      rule: self.all(k, k in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])
                  imageGCHighThresholdPercent:
                    description: ImageGCHighThresholdPercent is the disk usage at
                      which unused images are removed.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  imageGCLowThresholdPercent:
                    description: ImageGCLowThresholdPercent is the disk usage at which
                      the removal of unused images stops.
                    format: int32
                    maximum: 99
                    minimum: 0
                    type: integer
                  kubeReserved:
                    description: KubeReserved is set aside for Kubernetes' own daemons.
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
                        description: EphemeralStorage is a quantity such as 1Gi.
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
                    description: MaxPods is the maximum number of pods on the node.
                    format: int32
                    maximum: 4096
                    minimum: 1
                    type: integer
                  systemReserved:
                    description: SystemReserved is set aside for the operating system.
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
                        description: EphemeralStorage is a quantity such as 1Gi.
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
                description: 'KubernetesVersion is the version of the node''s kubelet.
                  An edit upgrades the node in place. Default: the group''s, or else
                  the image''s.'
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a whole version such as 1.34.3, or 1.34.3+k3s2
                  rule: self.matches('^v?1[.][1-9][0-9]{1,2}[.](0|[1-9][0-9]{0,2})([+](k3s|rke2r)[0-9]{1,2})?$')
              labels:
                description: Labels are set on the Node, each written as key=value.
                  Edits apply to the running Node.
                items:
                  description: Label is key=value, split at the first "=". Without
                    "=" the value is empty.
                  maxLength: 381
                  type: string
                  x-kubernetes-validations:
                  - message: must be key=value, where the key may have a DNS prefix
                      and a slash, and name and value are at most 63 letters, digits,
                      '-', '_' or '.' that begin and end with a letter or digit
                    rule: self.matches('^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?)?$')
                      && !self.matches('^[^=/]{254}')
                  - message: keys under nodemanager.aldunelabs.com/ and cluster.autoscaler.nodegroup/
                      belong to the operator; choose another prefix
                    rule: '!self.matches(''^(nodemanager[.]aldunelabs[.]com|cluster[.]autoscaler[.]nodegroup)/'')'
                  - message: control-plane role labels cannot be set by hand; remove
                      this label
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
                - message: must be letters, digits, '-', '_' or '.' that begin and
                    end with a letter or digit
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
                description: 'NetworkPlan is how the machine''s traffic is paid for,
                  one of the group''s status.networkPlans. Default: the first.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be letters, digits, '-', '_' or '.' that begin and
                    end with a letter or digit
                  rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
              networks:
                description: Networks override the group's networks, field by field.
                  An item for another network adds an interface.
                items:
                  description: |-
                    Network is one network interface. A ManagedNode's item overrides its group's item for the
                    same network, field by field. For that reason, no field has a default in the schema.
                  properties:
                    adapter:
                      description: 'Adapter is the type of the virtual network card
                        on vSphere. Default: vmxnet3.'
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
                      - message: must be an IP address, such as 10.0.0.80, 10.0.0.80/24
                          or fd00::80/64
                        rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                    addresses:
                      description: Addresses are additional static addresses for dual
                        stack, each with a /prefix.
                      items:
                        description: Address is an IPv4 or IPv6 address, with or without
                          a prefix length.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IP address, such as 10.0.0.80, 10.0.0.80/24
                            or fd00::80/64
                          rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    dhcp:
                      description: 'DHCP asks for an IPv4 lease. Default: true unless
                        the interface has a static address or dhcp6.'
                      type: boolean
                    dhcp6:
                      description: 'DHCP6 asks for an IPv6 lease. Default: false.'
                      type: boolean
                    gateway:
                      description: |-
                        Gateway is the next hop of the default route. A node inherits its group's gateway if it has a static
                        address that is in the gateway's subnet or has no subnet. Any static address inherits a link-local gateway.
                      maxLength: 39
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address without a prefix length, such
                          as 10.0.0.1 or fd00::1
                        rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                    mac-address:
                      description: MACAddress is a unicast MAC address. If it is omitted,
                        generate or ignore, the cloud assigns one.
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
                      description: Netmask is for an address without a /prefix. It
                        is dotted (255.255.255.0) or a prefix length (24).
                      maxLength: 15
                      pattern: ^(|12[0-8]|1[01][0-9]|[1-9][0-9]?|255[.]255[.]255[.](255|254|252|248|240|224|192|128|0)|255[.]255[.](254|252|248|240|224|192|128|0)[.]0|255[.](254|252|248|240|224|192|128|0)[.]0[.]0|(254|252|248|240|224|192|128)[.]0[.]0[.]0)$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a prefix length from 1 to 128, or a dotted
                          mask such as 255.255.255.0
                        rule: type(self) != int || (self >= 1 && self <= 128)
                    network:
                      description: Network is the network's name in the cloud. Use
                        its ID if several networks have that name. On libvirt, bridge:NAME
                        is a bridge on the host.
                      maxLength: 255
                      minLength: 1
                      type: string
                    nic:
                      description: 'NIC renames the interface in the guest. Default:
                        the guest''s own name for it.'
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
                            - message: must be an IP address without a prefix length,
                                such as 10.0.0.1 or fd00::1
                              rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                          prefixLength:
                            description: PrefixLength is the subnet's prefix length,
                              such as 24.
                            format: int32
                            maximum: 128
                            minimum: 1
                            type: integer
                          to:
                            description: To is the last address.
                            maxLength: 39
                            type: string
                            x-kubernetes-validations:
                            - message: must be an IP address without a prefix length,
                                such as 10.0.0.1 or fd00::1
                              rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                        required:
                        - from
                        - prefixLength
                        - to
                        type: object
                        x-kubernetes-validations:
                        - message: from, to and prefixLength must be of one address
                            family
                          rule: size(self.from) > 0 && size(self.to) > 0 && self.from.contains(':')
                            == self.to.contains(':') && (self.from.contains(':') ||
                            self.prefixLength <= 32)
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    primary:
                      description: 'Primary selects the interface that supplies the
                        node IP. Default: the first.'
                      type: boolean
                    routes:
                      description: Routes are static routes. A node's list replaces
                        its group's.
                      items:
                        description: Route is a static route.
                        properties:
                          metric:
                            description: Metric is the route's priority. The route
                              with the lowest metric is used.
                            format: int32
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          to:
                            description: To is a network in CIDR form, one address,
                              or "default".
                            maxLength: 43
                            type: string
                            x-kubernetes-validations:
                            - message: must be a network such as 172.30.0.0/16, an
                                IP address, or default
                              rule: self.matches('^(default|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                          via:
                            description: Via is the next hop.
                            maxLength: 39
                            type: string
                            x-kubernetes-validations:
                            - message: must be an IP address without a prefix length,
                                such as 10.0.0.1 or fd00::1
                              rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                        required:
                        - to
                        - via
                        type: object
                        x-kubernetes-validations:
                        - message: via must be an address of the same family as to
                          rule: size(self.via) > 0 && (self.to == 'default' || self.to.contains(':')
                            == self.via.contains(':'))
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    use-dhcp-routes:
                      description: 'UseDHCPRoutes installs the routes that come with
                        a lease. Default: true.'
                      type: boolean
                  required:
                  - network
                  type: object
                  x-kubernetes-validations:
                  - message: every item of addresses needs a prefix length, such as
                      fd00::80/64
                    rule: '!has(self.addresses) || self.addresses.all(a, a.contains(''/''))'
                maxItems: 10
                type: array
                x-kubernetes-list-map-keys:
                - network
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: only one network can be primary
                  rule: self.filter(n, has(n.primary) && n.primary).size() <= 1
                - message: pools belong to the NodeGroup; set them there
                  rule: self.all(n, !has(n.pools))
              nodeName:
                description: 'NodeName names the VM, the host and the Node. Default:
                  movedFrom, or else metadata.name. Immutable.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: 'must be a host name: lower-case letters, digits, ''-''
                    and ''.'''
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              nodegroup:
                description: NodeGroup names the NodeGroup that says where and how
                  the node is created. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a NodeGroup
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              powerState:
                description: 'PowerState is Running or Stopped. A stopped node is
                  drained and shut down, and its machine is kept. Default: Running.'
                enum:
                - Running
                - Stopped
                type: string
              providerID:
                description: ProviderID adopts the machine of an existing Node instead
                  of creating one. The group must set allowAdoption. Immutable.
                maxLength: 255
                minLength: 1
                type: string
              spread:
                description: Spread keeps this node off the hosts of the other members
                  of a spread group.
                properties:
                  group:
                    description: Group names the spread group. All ManagedNodes that
                      give the same name are its members, whatever their NodeGroup.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be letters, digits, '-', '_' or '.' that begin
                        and end with a letter or digit
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                  required:
                    description: 'Required makes a new machine wait while every host
                      has a member. If false, it goes to a host with the fewest. Default:
                      true.'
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
                      description: Effect is what happens to pods that do not tolerate
                        the taint.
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
                      - message: must have the form of a label key, such as dedicated
                          or example.com/gpu
                        rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          && !self.matches('^[^/]{254}')
                      - message: keys under nodemanager.aldunelabs.com/ belong to
                          the operator; choose another prefix
                        rule: '!self.startsWith(''nodemanager.aldunelabs.com/'')'
                    value:
                      description: Value has the form of a label value.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters, digits, '-', '_' or '.' that begin
                          and end with a letter or digit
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
                description: Taints are set on the Node when it registers. Edits apply
                  to the running Node.
                items:
                  description: Taint is a taint on the Node.
                  properties:
                    effect:
                      description: Effect is what happens to pods that do not tolerate
                        the taint.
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
                      - message: must have the form of a label key, such as dedicated
                          or example.com/gpu
                        rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          && !self.matches('^[^/]{254}')
                      - message: keys under nodemanager.aldunelabs.com/ belong to
                          the operator; choose another prefix
                        rule: '!self.startsWith(''nodemanager.aldunelabs.com/'')'
                    value:
                      description: Value has the form of a label value.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters, digits, '-', '_' or '.' that begin
                          and end with a letter or digit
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
                description: 'Zone names one of the group''s zones. Default: the group''s
                  own placement, or the first zone that has capacity.'
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be letters, digits, '-', '_' or '.' that begin and
                    end with a letter or digit
                  rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
            required:
            - nodegroup
            type: object
            x-kubernetes-validations:
            - message: nodegroup is immutable; delete this ManagedNode and create
                another
              rule: self.nodegroup == oldSelf.nodegroup
            - message: nodeName is immutable; delete this ManagedNode and create another
              rule: has(self.nodeName) == has(oldSelf.nodeName) && (!has(self.nodeName)
                || self.nodeName == oldSelf.nodeName)
            - message: controlPlane is immutable; delete this ManagedNode and create
                another
              rule: (has(self.controlPlane) && self.controlPlane) == (has(oldSelf.controlPlane)
                && oldSelf.controlPlane)
            - message: providerID is immutable; delete this ManagedNode and create
                another
              rule: has(self.providerID) == has(oldSelf.providerID) && (!has(self.providerID)
                || self.providerID == oldSelf.providerID)
          status:
            default: {}
            description: ManagedNodeStatus is the observed state of a node, and what
              the operator is doing about it.
            properties:
              addresses:
                description: Addresses are the machine's addresses, the node IP first.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              code:
                description: Code is the status code of kubernetes-vmware-autoscaler.
                  Prefer conditions.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              conditions:
                description: Conditions are Ready, Reconciling, Stalled, Provisioned,
                  Joined, UpToDate, Stopped, Paused, AddressConflict, NodeKeyConflict,
                  SharedHost and CertificatePending.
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
              controlPlaneTurn:
                description: ControlPlaneTurn is true on the one control-plane node
                  that is joining or leaving.
                type: boolean
              deletion:
                description: Deletion has the start times for the drain and shutdown
                  timeouts.
                properties:
                  drainStartedAt:
                    description: DrainStartedAt is when the Node was cordoned.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  drainedAt:
                    description: DrainedAt is when the wait for volumes began.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  shutdownAt:
                    description: ShutdownAt is when the machine was told to shut down,
                      or was found off after the drain.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                type: object
              disks:
                description: Disks are the node's data disks.
                items:
                  description: DiskStatus is the operator's record of a data disk.
                    It is present as soon as the disk may exist.
                  properties:
                    attached:
                      description: Attached is true while the disk is attached to
                        the node's machine.
                      type: boolean
                    attaching:
                      description: Attaching is true from the decision to attach the
                        disk until that is done.
                      type: boolean
                    blank:
                      description: Blank is true while the disk is new, and no guest
                        can have written to it.
                      type: boolean
                    deletionPolicy:
                      description: DeletionPolicy is the policy that the spec last
                        gave the disk.
                      enum:
                      - Delete
                      - Retain
                      type: string
                    filesystem:
                      description: Filesystem is the one that a guest has been told
                        to mount.
                      type: string
                    id:
                      description: ID is the cloud's ID for the disk. It is absent
                        until the disk has been seen.
                      type: string
                    name:
                      description: Name is the disk's name in the spec.
                      type: string
                    removing:
                      description: Removing is true from the decision to remove the
                        disk from the node until that is done.
                      type: boolean
                    requestedAt:
                      description: RequestedAt is written just before the create request
                        is sent, and removed once the disk has been seen.
                      format: date-time
                      pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    requestedSizeInMb:
                      description: RequestedSizeInMb is the size in MiB that the disk
                        was last created with, or is being grown to.
                      format: int64
                      type: integer
                    serial:
                      description: Serial is part of the disk's name under /dev/disk/by-id
                        in the guest.
                      type: string
                    sizeInMb:
                      description: SizeInMb is the actual size in MiB.
                      format: int64
                      type: integer
                    type:
                      description: Type is the disk's type. It is absent for the default
                        of a cloud that has no name for it.
                      type: string
                    zones:
                      description: Zones are the zones whose machines can reach the
                        disk. An empty name is the group's own placement.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - deletionPolicy
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              forceDeleteUsed:
                description: ForceDeleteUsed says that the force-delete annotation
                  has been used, and is ignored until it is removed.
                type: boolean
              gpus:
                description: GPUs are the machine's GPUs, if the node has asked for
                  them.
                properties:
                  count:
                    description: 'Count is the number of GPUs. Default: 1.'
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  type:
                    description: Type is one of the group's gpuTypes. On a cloud with
                      flavors it is a GPU type in the group's status.offerings, or
                      the name of a flavor that has GPUs.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be letters, digits, '-', '_' or '.' that begin
                        and end with a letter or digit
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                required:
                - type
                type: object
              host:
                description: Host identifies the host that a member of a spread group
                  runs on, or is being created on.
                type: string
              keptName:
                description: KeptName is the name of an adopted Node. A replacement
                  gets the same name.
                type: string
              kubernetesVersion:
                description: KubernetesVersion is the version that the Node's kubelet
                  reports.
                type: string
              lastUpdateTime:
                description: LastUpdateTime is when this status last changed.
                format: date-time
                pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              location:
                description: Location is where the cloud placed the machine. On vSphere
                  it is the datastore, and on libvirt the host.
                type: string
              machine:
                description: Machine is the operator's record of the machine. It is
                  present as soon as a machine may exist.
                properties:
                  begun:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: Begun counts the operations that have begun on this
                      machine, by action, so that an approval cannot be used twice.
                    type: object
                  disks:
                    description: Disks are the disks that are destroyed with the machine.
                    items:
                      description: ActualDisk is a disk that is destroyed with its
                        machine.
                      properties:
                        name:
                          description: Name is root for the boot disk. For other disks
                            it is the cloud's name for the disk, or its purpose.
                          type: string
                        sizeInMb:
                          description: SizeInMb is the size in MiB.
                          format: int64
                          type: integer
                      required:
                      - name
                      - sizeInMb
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  failure:
                    description: Failure is why the create request failed. It is kept
                      until the request's leftover resources are removed.
                    type: string
                  gone:
                    description: Gone is the cloud's reason why the machine no longer
                      exists.
                    type: string
                  growth:
                    description: Growth is present until the guest uses what a resize
                      has added.
                    properties:
                      bootID:
                        description: BootID is the Node's boot ID at that time. A
                          guest that has restarted uses all that it has.
                        type: string
                      compute:
                        description: Compute is true if vCPUs or memory were added.
                        type: boolean
                      disks:
                        description: Disks names the disks that have grown. The boot
                          disk is root.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      memoryBefore:
                        description: MemoryBefore is the Node's memory capacity in
                          bytes before memory was added.
                        format: int64
                        type: integer
                    type: object
                  handle:
                    description: Handle is the cloud's ID for the create request,
                      such as a task ID.
                    type: string
                  incarnation:
                    description: InstanceUID distinguishes this machine from earlier
                      and later machines of the same ManagedNode.
                    type: string
                  interrupted:
                    description: Interrupted is true while the cloud is about to reclaim
                      the spot machine.
                    type: boolean
                  joinedAt:
                    description: JoinedAt is when the machine's Node was first seen.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  origin:
                    description: Origin is what the machine was built from.
                    properties:
                      accepted:
                        description: Accepted are the differences that need a replacement,
                          and that a person has accepted.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      adoption:
                        description: Adoption is present if the operator did not create
                          the machine.
                        properties:
                          allowsDeployment:
                            description: AllowsDeployment is whether a control-plane
                              Node's taints allow workloads. It is set while that
                              differs from the spec.
                            type: boolean
                          asked:
                            description: Asked is the size in the spec at the time
                              of adoption.
                            properties:
                              diskSizeInMb:
                                description: DiskSizeInMb is the boot disk's size
                                  in MiB. If the template's disk or the cloud's minimum
                                  is bigger, that is used.
                                format: int32
                                maximum: 65011712
                                minimum: 1024
                                type: integer
                              memorySizeInMb:
                                description: MemorySizeInMb is the memory in MiB.
                                format: int32
                                maximum: 33554432
                                minimum: 512
                                type: integer
                              vcpus:
                                description: VCPUs is the number of virtual CPUs.
                                format: int32
                                maximum: 1024
                                minimum: 1
                                type: integer
                            type: object
                        type: object
                      credentials:
                        description: Credentials is the group's status.guestCredentials
                          that the machine has.
                        type: string
                      fit:
                        description: Fit is the flavor that was chosen, if the cloud
                          has flavors.
                        properties:
                          asked:
                            description: Asked is the size in the spec.
                            properties:
                              diskSizeInMb:
                                description: DiskSizeInMb is the boot disk's size
                                  in MiB. If the template's disk or the cloud's minimum
                                  is bigger, that is used.
                                format: int32
                                maximum: 65011712
                                minimum: 1024
                                type: integer
                              memorySizeInMb:
                                description: MemorySizeInMb is the memory in MiB.
                                format: int32
                                maximum: 33554432
                                minimum: 512
                                type: integer
                              vcpus:
                                description: VCPUs is the number of virtual CPUs.
                                format: int32
                                maximum: 1024
                                minimum: 1
                                type: integer
                            type: object
                          flavor:
                            description: Flavor is the chosen flavor, if the cloud
                              has flavors.
                            type: string
                          given:
                            description: Given is the chosen size. A flavor may be
                              bigger than the size in the spec.
                            properties:
                              diskSizeInMb:
                                description: DiskSizeInMb is the boot disk's size
                                  in MiB. If the template's disk or the cloud's minimum
                                  is bigger, that is used.
                                format: int32
                                maximum: 65011712
                                minimum: 1024
                                type: integer
                              memorySizeInMb:
                                description: MemorySizeInMb is the memory in MiB.
                                format: int32
                                maximum: 33554432
                                minimum: 512
                                type: integer
                              vcpus:
                                description: VCPUs is the number of virtual CPUs.
                                format: int32
                                maximum: 1024
                                minimum: 1
                                type: integer
                            type: object
                        type: object
                      held:
                        description: |-
                          Held are the settings, each as field=value, that were already asked for when the machine was adopted, or when the operator was
                          upgraded from format 1. Changing the machine to such a value needs approval under every policy.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      imageID:
                        description: ImageID identifies the image that the machine
                          was created from, where the cloud has said so.
                        type: string
                      references:
                        description: References are the cloud objects that the settings
                          name. With them, another name for the same object is not
                          a difference.
                        items:
                          description: Reference is an object in the cloud that a
                            machine was built from.
                          properties:
                            aliases:
                              description: Aliases are other names that a manifest
                                can use for the object.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            id:
                              description: ID is the cloud's ID for the object.
                              type: string
                            kind:
                              description: Kind is Image or Network.
                              type: string
                            name:
                              description: Name is how the manifest named the object
                                when the machine was built.
                              type: string
                          required:
                          - id
                          - kind
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      settings:
                        description: Settings are the normalized settings, each as
                          field=value or field=#digest.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      sshKeys:
                        description: SSHKeys are digests of the SSH keys that the
                          operator has put on the machine.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      unconfirmed:
                        description: Unconfirmed names the settings that the agent
                          may or may not have changed.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      unconverted:
                        description: Unconverted are the settings in format 1 whose
                          digests do not match the spec, so that their values are
                          unknown.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      version:
                        description: Version is the format of settings. It is absent
                          in format 1.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  promisedID:
                    description: PromisedID is the providerID that the machine will
                      have, if that is known before it starts.
                    type: string
                  promotedAt:
                    description: PromotedAt is when a control-plane node finished
                      its join, and its etcd member could vote.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  registration:
                    description: |-
                      Registration lists the keys that the kubelet was told to register with, until the operator has seen the Node.
                      If the cloud joins nodes itself, it is kept, because that cloud may put a taint back.
                    properties:
                      annotations:
                        description: Annotations are annotation keys.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      labels:
                        description: Labels are label keys.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      taints:
                        description: Taints are key:effect.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  requestedAt:
                    description: RequestedAt is written just before the create request
                      is sent.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  requests:
                    additionalProperties:
                      type: string
                    description: Requests has the last request for a reboot, and the
                      last for a replacement, that has been acted on.
                    type: object
                  resent:
                    description: Resent is true if the create request was sent more
                      than once, so a duplicate machine may exist.
                    type: boolean
                  resizing:
                    description: Resizing describes how the machine's size can change.
                    properties:
                      architecture:
                        description: Architecture is the one that another flavor must
                          have, on a cloud where a group has several.
                        type: string
                      cold:
                        description: Cold is true if vCPUs and memory can change while
                          the machine is off.
                        type: boolean
                      disk:
                        description: Disk is true if the boot disk can grow while
                          the machine runs.
                        type: boolean
                      hotMemorySizeInMb:
                        description: HotMemorySizeInMb is the maximum memory that
                          hot-add can reach, in MiB.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      hotMemoryStepInMb:
                        description: 'HotMemoryStepInMb is the increment for hot-adding
                          memory, in MiB. Default: any increment.'
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      hotVCPUs:
                        description: HotVCPUs is the maximum number of vCPUs that
                          hot-add can reach.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  scope:
                    description: Scope identifies the vCenter, project or cluster
                      that the machine is in.
                    type: string
                  spot:
                    description: Spot is true for a spot machine, which cannot be
                      stopped.
                    type: boolean
                  spreadRule:
                    description: SpreadRule is the spread group in whose rule the
                      cloud may have the machine, on a cloud that has such rules.
                    type: string
                  startedAt:
                    description: StartedAt is when the machine was first seen running.
                      The join timeout counts from here.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  staticAddresses:
                    description: StaticAddresses are the addresses that the machine
                      was configured with.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  stopped:
                    description: Stopped is true if the operator has shut the machine
                      down because of spec.powerState.
                    type: boolean
                  systemUUID:
                    description: SystemUUID is the UUID that the guest sees.
                    type: string
                  whereabouts:
                    description: ProviderState is the provider's own record of where
                      the machine was requested or last seen.
                    type: string
                required:
                - incarnation
                type: object
              machineType:
                description: MachineType is the machine's flavor, on a cloud that
                  has flavors.
                type: string
              message:
                description: Message is the message of the Ready condition.
                type: string
              move:
                description: Move is present on a node that has taken part in a rename.
                properties:
                  from:
                    description: From is the ManagedNode that passed its machine on.
                      It is absent if there was none at the time.
                    type: string
                  fromUID:
                    description: FromUID is the UID of that ManagedNode.
                    type: string
                type: object
              movesTo:
                description: MovesTo names the ManagedNode that takes over the machine
                  once this one is deleted.
                type: string
              nodeIndex:
                description: 'NodeIndex is the node''s number in its group: the lowest
                  one, from 1, that was free when the machine was created.'
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              nodename:
                description: NodeName is the name of the Node.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              operation:
                description: Operation is the update or repair that is in progress,
                  or has failed.
                properties:
                  action:
                    description: Action is Reconfigure, Resize, Upgrade, Reboot, Replace,
                      Stop or Start.
                    type: string
                  addresses:
                    description: Addresses are reserved for this node while it has
                      no machine.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  approved:
                    description: Approved is true if a person approved the operation,
                      and false if a policy started it.
                    type: boolean
                  attempts:
                    description: Attempts counts the resizes that the cloud has accepted.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  bootID:
                    description: BootID is the Node's boot ID before the operation.
                      A new boot ID shows that the guest has restarted.
                    type: string
                  committed:
                    description: 'Committed is true once the operation cannot be canceled:
                      the machine may have been told to stop, or to leave etcd.'
                    type: boolean
                  earlier:
                    description: Earlier is an update with another action that has
                      failed. It is the operation again once this one has ended.
                    properties:
                      action:
                        description: Action is that of the failed operation.
                        type: string
                      failure:
                        description: Failure is why it failed.
                        type: string
                      goal:
                        description: Goal is that of the failed operation.
                        type: string
                    required:
                    - action
                    - failure
                    - goal
                    type: object
                  ended:
                    description: Ended is true once a failed operation takes no further
                      action.
                    type: boolean
                  failure:
                    description: Failure is why the operation failed. While it is
                      set, no other node of the group is updated or replaced.
                    type: string
                  fields:
                    description: Fields names the settings that the operation changes
                      in the guest.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  goal:
                    description: Goal is a digest of the desired settings when the
                      operation began.
                    type: string
                  incarnation:
                    description: InstanceUID identifies the machine that the operation
                      began on.
                    type: string
                  newDisks:
                    description: NewDisks names the data disks that the operation
                      creates.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  overBudget:
                    description: OverBudget is true if the operation could begin only
                      because the node was down. It is canceled if the node recovers
                      first.
                    type: boolean
                  repair:
                    description: Repair is true if the operation repairs an unhealthy
                      node.
                    type: boolean
                  request:
                    description: Request is the value of the annotation that asked
                      for this reboot or replacement.
                    type: string
                  resumedAt:
                    description: ResumedAt is when the machine was seen running again.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  target:
                    description: Target is the size after a resize.
                    properties:
                      asked:
                        description: Asked is the size in the spec.
                        properties:
                          diskSizeInMb:
                            description: DiskSizeInMb is the boot disk's size in MiB.
                              If the template's disk or the cloud's minimum is bigger,
                              that is used.
                            format: int32
                            maximum: 65011712
                            minimum: 1024
                            type: integer
                          memorySizeInMb:
                            description: MemorySizeInMb is the memory in MiB.
                            format: int32
                            maximum: 33554432
                            minimum: 512
                            type: integer
                          vcpus:
                            description: VCPUs is the number of virtual CPUs.
                            format: int32
                            maximum: 1024
                            minimum: 1
                            type: integer
                        type: object
                      flavor:
                        description: Flavor is the chosen flavor, if the cloud has
                          flavors.
                        type: string
                      given:
                        description: Given is the chosen size. A flavor may be bigger
                          than the size in the spec.
                        properties:
                          diskSizeInMb:
                            description: DiskSizeInMb is the boot disk's size in MiB.
                              If the template's disk or the cloud's minimum is bigger,
                              that is used.
                            format: int32
                            maximum: 65011712
                            minimum: 1024
                            type: integer
                          memorySizeInMb:
                            description: MemorySizeInMb is the memory in MiB.
                            format: int32
                            maximum: 33554432
                            minimum: 512
                            type: integer
                          vcpus:
                            description: VCPUs is the number of virtual CPUs.
                            format: int32
                            maximum: 1024
                            minimum: 1
                            type: integer
                        type: object
                    type: object
                  task:
                    description: Task is the agent's work in the guest, once that
                      has begun.
                    properties:
                      endedAt:
                        description: EndedAt is when its outcome was seen.
                        format: date-time
                        pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                        type: string
                      name:
                        description: Name is that of its Job and its Secret, in the
                          agent's namespace.
                        type: string
                      outcome:
                        description: Outcome is Succeeded, RolledBack or Unknown,
                          once the task has ended.
                        type: string
                      settings:
                        description: Settings are the new values of the operation's
                          fields, each as field=value.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      sshKeys:
                        description: SSHKeys are digests of the SSH keys that the
                          task installs.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      startedAt:
                        description: StartedAt is when the task was recorded, or when
                          its Job was created if that is later. The group's timeouts.join
                          counts from here.
                        format: date-time
                        pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                        type: string
                      step:
                        description: Step is the last one that was seen running.
                        type: string
                      steps:
                        description: Steps are the names of its steps, in order.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - name
                    - steps
                    type: object
                  wasOff:
                    description: WasOff is true once the machine has been seen off.
                    type: boolean
                required:
                - action
                - goal
                - incarnation
                type: object
              operations:
                description: Operations counts the operations that have begun.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              phase:
                description: Phase is Pending, Provisioning, Joining, Ready, NotReady,
                  Updating, Stopped, Draining, Deleting or Failed.
                type: string
              phaseSince:
                description: PhaseSince is when the phase began.
                format: date-time
                pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              poolAddresses:
                description: PoolAddresses are the addresses allocated to the node
                  from its group's pools.
                items:
                  description: PoolAddress is an address that is allocated to a node
                    from a pool.
                  properties:
                    address:
                      description: Address is the address, with a prefix length.
                      type: string
                    network:
                      description: Network is the network's name in the group.
                      type: string
                  required:
                  - address
                  - network
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              predecessor:
                description: Predecessor is present while the object may have a machine
                  that kubernetes-vmware-autoscaler created.
                properties:
                  code:
                    description: Code is the earlier status.code.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  nodeName:
                    description: NodeName is the earlier status.nodename.
                    type: string
                type: object
              providerID:
                description: ProviderID identifies the machine, and is the Node's
                  spec.providerID.
                type: string
              reason:
                description: Reason is the name of code.
                type: string
              repair:
                description: Repair is present while the node is unhealthy and its
                  group has repair enabled.
                properties:
                  restartedAt:
                    description: RestartedAt is when the machine was powered on or
                      reset.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  unhealthySince:
                    description: UnhealthySince is when the Node was first seen not
                      Ready, or gone.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                type: object
              size:
                description: Size is the machine's actual size. Until the machine
                  starts, it is the requested size.
                properties:
                  diskSizeInMb:
                    description: DiskSizeInMb is the boot disk in MiB.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  memorySizeInMb:
                    description: MemorySizeInMb is the memory in MiB.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  summary:
                    description: Summary shows the size in one column, as vCPUs/memory/disk.
                    type: string
                  vcpus:
                    description: VCPUs is the number of virtual CPUs.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - diskSizeInMb
                - memorySizeInMb
                - summary
                - vcpus
                type: object
              update:
                description: Update is present while the machine differs from the
                  spec.
                properties:
                  action:
                    description: Action is the most disruptive one among the parts.
                    type: string
                  destroysDisks:
                    description: DestroysDisks lists the disks that a Replace destroys
                      with the machine, and the removed data disks whose deletionPolicy
                      is Delete.
                    items:
                      description: ActualDisk is a disk that is destroyed with its
                        machine.
                      properties:
                        name:
                          description: Name is root for the boot disk. For other disks
                            it is the cloud's name for the disk, or its purpose.
                          type: string
                        sizeInMb:
                          description: SizeInMb is the size in MiB.
                          format: int64
                          type: integer
                      required:
                      - name
                      - sizeInMb
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  differences:
                    description: 'Differences are those of all parts, each written
                      as field: old -> new.'
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  id:
                    description: ID lists the IDs of all parts. To approve them all,
                      set the annotation nodemanager.aldunelabs.com/approve-update
                      to this value.
                    type: string
                  parts:
                    description: Parts has one item for each action, from least to
                      most disruptive. Each can be approved by itself.
                    items:
                      description: UpdatePart is one action, and the differences that
                        it ends.
                      properties:
                        action:
                          description: Action is Retaint, Reconfigure, Resize, Upgrade,
                            Reboot or Replace.
                          type: string
                        differences:
                          description: 'Differences are each written as field: old
                            -> new.'
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        id:
                          description: ID approves this part, as an item of the annotation
                            nodemanager.aldunelabs.com/approve-update.
                          type: string
                      required:
                      - action
                      - differences
                      - id
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - action
                - differences
                - id
                type: object
              updated:
                description: Updated is present from the end of an update until the
                  node has been Ready for its group's rollout.minReady.
                properties:
                  action:
                    description: Action is that of the operation.
                    type: string
                  failure:
                    description: Failure says why the node stopped being Ready. While
                      it is set, the group's rollout is halted.
                    type: string
                  readySince:
                    description: ReadySince is when the node last became Ready. It
                      is absent while the node is not Ready.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  repair:
                    description: Repair is true if the operation was a repair.
                    type: boolean
                type: object
              zone:
                description: Zone is the zone that the machine was created in.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name becomes the host name, so it can have at most 63
            characters; shorten it or set spec.nodeName
          rule: 'has(self.spec.nodeName) || size(has(self.spec.movedFrom) ? self.spec.movedFrom
            : self.metadata.name) <= 63'
        - message: spec.movedFrom is this object's own name; remove it, or name the
            old ManagedNode
          rule: '!has(self.spec.movedFrom) || self.spec.movedFrom != self.metadata.name'
        - message: spec.movedFrom can only be set on a new ManagedNode; delete this
            one and create it again
          rule: has(oldSelf.spec.movedFrom) || !has(self.spec.movedFrom)
        - message: spec.movedFrom must stay as it is, because the node finds its machine
            by it; put it back
          rule: '!has(oldSelf.spec.movedFrom) || !has(oldSelf.status) || !has(oldSelf.status.move)
            || has(self.spec.movedFrom) && self.spec.movedFrom == oldSelf.spec.movedFrom'
    served: true
    storage: true
    subresources:
      status: {}
