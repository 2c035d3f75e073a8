---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: nodegroups.nodemanager.aldunelabs.com
spec:
  group: nodemanager.aldunelabs.com
  names:
    kind: NodeGroup
    listKind: NodeGroupList
    plural: nodegroups
    singular: nodegroup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.readyNodes
      name: Ready-nodes
      type: integer
    - jsonPath: .status.upToDateNodes
      name: Up-to-date
      type: integer
    - jsonPath: .status.updatingNodes
      name: Updating
      type: integer
    - jsonPath: .status.rollout.state
      name: Rollout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.rollout.nextWindow
      name: Next-window
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeGroup says where and how nodes are created. It owns no nodes
          and has no replica count.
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
            description: NodeGroupSpec has the settings that the group's nodes share.
            properties:
              allowAdoption:
                description: AllowAdoption lets a ManagedNode take over a machine
                  in the group's placement, by spec.providerID.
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
              approveServingCertificates:
                description: |-
                  ApproveServingCertificates approves the serving certificates that the group's kubelets request for
                  their own names and addresses. With kubeadm, it also configures the kubelets of new nodes to request them.
                type: boolean
              autoscaling:
                description: Autoscaling lets cluster-autoscaler scale the group.
                  Karpenter does not need it.
                properties:
                  capacityType:
                    description: 'CapacityType is that of every autoscaled node. Default:
                      on-demand.'
                    enum:
                    - on-demand
                    - spot
                    - saving-plan
                    type: string
                  machineType:
                    description: 'MachineType is the size of every autoscaled node:
                      one of the group''s machineTypes, or a flavor.'
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be letters, digits, '-', '_' or '.' that begin
                        and end with a letter or digit
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                  maxSize:
                    description: MaxSize is the maximum number of autoscaled nodes.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  minSize:
                    description: MinSize is the minimum number of autoscaled nodes.
                      ManagedNodes that a person created do not count.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  zone:
                    description: 'Zone is the zone of every autoscaled node. Default:
                      the same as for a ManagedNode without a zone.'
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be letters, digits, '-', '_' or '.' that begin
                        and end with a letter or digit
                      rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                required:
                - machineType
                - maxSize
                type: object
                x-kubernetes-validations:
                - message: minSize must not be above maxSize
                  rule: '!has(self.minSize) || self.minSize <= self.maxSize'
              bootstrap:
                description: Bootstrap is how a machine joins the cluster. Omit it
                  on CCE, BKE and EKS, which have their own way.
                properties:
                  external:
                    description: External writes a configuration file, and runs your
                      own command to join.
                    properties:
                      command:
                        description: Command is a program in the guest and its arguments.
                          It runs without a shell.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      configPath:
                        description: ConfigPath is where the file is written in the
                          guest.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be the absolute path of a file, such as /etc/default/join.yaml
                          rule: self.startsWith('/') && !self.endsWith('/')
                      endpoint:
                        description: Endpoint is the API server's host:port. It is
                          written to the file under the key server.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port without a scheme, such as api.example.com:6443
                          rule: self.matches('^([-A-Za-z0-9.]+|[[][0-9a-fA-F:]+[]]):[1-9][0-9]{0,4}$')
                      extraConfig:
                        description: ExtraConfig is YAML with additional keys for
                          the file. They override the operator's keys.
                        maxLength: 8192
                        type: string
                    required:
                    - command
                    - configPath
                    - endpoint
                    type: object
                  k3s:
                    description: K3s joins as a k3s agent.
                    properties:
                      caBundle:
                        description: 'CABundle is the server''s CA, exactly as served
                          at /cacerts. Default: from the ConfigMap kube-root-ca.crt.'
                        maxLength: 16384
                        type: string
                      endpoint:
                        description: Endpoint is a server as agents reach it, as host:port.
                          The port is usually 6443 for k3s and 9345 for rke2.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port without a scheme, such as api.example.com:6443
                          rule: self.matches('^([-A-Za-z0-9.]+|[[][0-9a-fA-F:]+[]]):[1-9][0-9]{0,4}$')
                      extraConfig:
                        description: ExtraConfig is YAML with additional keys for
                          config.yaml.
                        maxLength: 8192
                        type: string
                      install:
                        description: 'Install runs the official installer. Default:
                          use the binary that is on the image.'
                        properties:
                          version:
                            description: Version is a release such as v1.34.3+k3s1
                              or v1.34.3+rke2r1.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: must be a release such as v1.34.3+k3s1 or v1.34.3+rke2r1
                              rule: self.matches('^v1[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+](k3s|rke2r)[0-9]+$')
                        required:
                        - version
                        type: object
                    required:
                    - endpoint
                    type: object
                  kubeadm:
                    description: Kubeadm joins with the kubeadm that is on the image.
                    properties:
                      caBundle:
                        description: 'CABundle is the cluster''s CA certificate as
                          PEM. Default: from kube-public/cluster-info.'
                        maxLength: 16384
                        type: string
                      criSocket:
                        description: 'CRISocket is the container runtime''s socket.
                          Default: kubeadm detects it.'
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a socket such as unix:///run/containerd/containerd.sock
                          rule: self.matches('^unix:///[-A-Za-z0-9._/]+$')
                      endpoint:
                        description: 'Endpoint is the API server as nodes reach it,
                          as host:port. Default: from kube-public/cluster-info.'
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port without a scheme, such as api.example.com:6443
                          rule: self.matches('^([-A-Za-z0-9.]+|[[][0-9a-fA-F:]+[]]):[1-9][0-9]{0,4}$')
                      ignorePreflightErrors:
                        description: IgnorePreflightErrors lists the kubeadm checks
                          whose failures are only warnings. The value all covers every
                          check.
                        items:
                          maxLength: 128
                          minLength: 1
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      kubeletExtraArgs:
                        additionalProperties:
                          description: |-
                            KubeletArg is the value of a kubelet flag. Only some characters are allowed,
                            because the flags pass through an environment file that has no quoting.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: may contain only letters, digits and -_.,:/=<>%*+@
                            rule: self.matches('^[-A-Za-z0-9_.,:/=<>%*+@]*$')
                        description: KubeletExtraArgs are additional kubelet flags,
                          by name without the leading dashes.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: provider-id, node-ip, node-labels, register-with-taints,
                            hostname-override and cloud-provider are set by the operator;
                            use networks, labels, taints, nodeName and externalCloudProvider
                          rule: '![''provider-id'',''node-ip'',''node-labels'',''register-with-taints'',''hostname-override'',''cloud-provider''].exists(k,
                            k in self)'
                      version:
                        description: |-
                          Version is the version of kubeadm on the image, which picks the format of
                          its configuration. Default: the API server's version.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a Kubernetes version such as v1.34.3
                          rule: self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3}([-+][-+.0-9A-Za-z]+)?)?$')
                    type: object
                  rke2:
                    description: RKE2 joins as an rke2 agent.
                    properties:
                      caBundle:
                        description: 'CABundle is the server''s CA, exactly as served
                          at /cacerts. Default: from the ConfigMap kube-root-ca.crt.'
                        maxLength: 16384
                        type: string
                      endpoint:
                        description: Endpoint is a server as agents reach it, as host:port.
                          The port is usually 6443 for k3s and 9345 for rke2.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: must be host:port without a scheme, such as api.example.com:6443
                          rule: self.matches('^([-A-Za-z0-9.]+|[[][0-9a-fA-F:]+[]]):[1-9][0-9]{0,4}$')
                      extraConfig:
                        description: ExtraConfig is YAML with additional keys for
                          config.yaml.
                        maxLength: 8192
                        type: string
                      install:
                        description: 'Install runs the official installer. Default:
                          use the binary that is on the image.'
                        properties:
                          version:
                            description: Version is a release such as v1.34.3+k3s1
                              or v1.34.3+rke2r1.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: must be a release such as v1.34.3+k3s1 or v1.34.3+rke2r1
                              rule: self.matches('^v1[.][0-9]+[.][0-9]+(-rc[0-9]+)?[+](k3s|rke2r)[0-9]+$')
                        required:
                        - version
                        type: object
                    required:
                    - endpoint
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'set exactly one way to join: kubeadm, k3s, rke2 or external'
                  rule: '[has(self.kubeadm), has(self.k3s), has(self.rke2), has(self.external)].filter(x,
                    x).size() == 1'
              cloudInit:
                description: 'CloudInit is your own user data: a cloud-config, a script,
                  a Jinja template or a multi-part message. Its commands run before
                  the join.'
                maxLength: 32768
                type: string
              cloudInitSecret:
                description: |-
                  CloudInitSecret names a Secret in the operator's namespace with more user data, under the key user-data.
                  It takes the same forms as cloudInit, and comes after it. A change to the Secret applies only to new machines.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a Secret in the operator's namespace
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              controlPlane:
                description: 'ControlPlane allows control-plane nodes in this group.
                  Default: workers only.'
                properties:
                  extraConfig:
                    description: ExtraConfig replaces the extraConfig of k3s, rke2
                      or external on control-plane nodes.
                    maxLength: 8192
                    type: string
                  secret:
                    description: |-
                      Secret names a Secret in the operator's namespace. It has the cluster's PKI for kubeadm,
                      or the server token for k3s and rke2. It is optional only with the external join method.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a Secret in the operator's namespace
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                type: object
              diskSizeInMb:
                description: 'DiskSizeInMb is the boot disk''s size in MiB, for a
                  node that gets none from its spec or its machine type. Default:
                  10240.'
                format: int32
                maximum: 65011712
                minimum: 1024
                type: integer
              disks:
                description: Disks are the data disks of every node.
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
              dns:
                description: DNS configures the resolver of every node.
                properties:
                  nameservers:
                    description: Nameservers are the addresses of the DNS servers.
                    items:
                      description: IP is an IPv4 or IPv6 address without a prefix
                        length.
                      maxLength: 39
                      minLength: 2
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address without a prefix length, such
                          as 10.0.0.1 or fd00::1
                        rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  search:
                    description: Search lists the domains to try for short names.
                    items:
                      description: DomainName is a DNS name.
                      maxLength: 189
                      type: string
                      x-kubernetes-validations:
                      - message: must be a DNS name such as example.com
                        rule: self.matches('(?i)^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              domain:
                description: Domain is appended to each node's name to form its fully
                  qualified name.
                maxLength: 189
                type: string
                x-kubernetes-validations:
                - message: must be a DNS name such as example.com
                  rule: self.matches('(?i)^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              externalCloudProvider:
                description: |-
                  ExternalCloudProvider says that a cloud controller manager runs in the cluster.
                  Kubelets then start with --cloud-provider=external, and Ready waits for it.
                type: boolean
              guest:
                description: 'Guest configures the operating system: a proxy, trusted
                  CAs, registry mirrors, time servers and the kernel.'
                properties:
                  kernelModules:
                    description: KernelModules are loaded at every boot.
                    items:
                      maxLength: 64
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_]*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  ntpServers:
                    description: NTPServers replace the image's time servers.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9:][-A-Za-z0-9.:]*$
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  proxy:
                    description: Proxy is the HTTP proxy for the package manager,
                      the container runtime and the kubelet.
                    properties:
                      credentialsSecret:
                        description: CredentialsSecret names a Secret in the operator's
                          namespace with the keys username and password.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      noProxy:
                        description: |-
                          NoProxy lists further hosts, domains such as .example.com, and networks to reach directly.
                          The API server, the node's own subnets, private addresses, .svc and .cluster.local need no entry.
                        items:
                          maxLength: 253
                          pattern: ^([*][.])?[-A-Za-z0-9._:]+(/[0-9]{1,3})?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      url:
                        description: URL is the proxy's address, such as http://proxy.example.com:3128.
                          It is used for HTTP and HTTPS.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URL such as https://api.example.com,
                            without credentials
                          rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                    required:
                    - url
                    type: object
                  registries:
                    description: Registries configure mirrors and credentials for
                      image pulls.
                    items:
                      description: Registry configures pulls from one image registry.
                      properties:
                        credentialsSecret:
                          description: |-
                            CredentialsSecret names a Secret in the operator's namespace with the keys username and password.
                            They are for the mirrors. Without mirrors, they are for the registry itself.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must be the name of a Secret in the operator's
                              namespace
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                        host:
                          description: Host is the registry as image names have it,
                            such as docker.io or registry.example.com:5000.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must be a host without a scheme or a path, such
                              as docker.io
                            rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{1,5})?$')
                        mirrors:
                          description: Mirrors are tried in order, before the registry
                            itself. A URL with a path is used as it is, so it must
                            include /v2.
                          items:
                            description: URL is the address of a cloud's service.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - host
                      type: object
                      x-kubernetes-validations:
                      - message: set mirrors, credentialsSecret or both
                        rule: has(self.mirrors) && size(self.mirrors) > 0 || has(self.credentialsSecret)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - host
                    x-kubernetes-list-type: map
                  sysctls:
                    additionalProperties:
                      description: SysctlValue is the value of a kernel parameter.
                        Write a number in quotes.
                      maxLength: 255
                      pattern: ^[\t -~]+$
                      type: string
                    description: Sysctls are kernel parameters by name, such as vm.max_map_count.
                      They are set at every boot.
                    maxProperties: 64
                    type: object
                  trustedCAs:
                    description: TrustedCAs are PEM certificates that are added to
                      the system's trust store.
                    items:
                      maxLength: 16384
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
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
                description: 'KubernetesVersion applies to the nodes that set none
                  of their own. Default: whatever the image has.'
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
              limits:
                description: Limits restrict what ManagedNodes may request. They are
                  checked before a machine is created.
                properties:
                  max:
                    description: Max is the largest size of one node. Its diskSizeInMb
                      limits the boot disk and the data disks together.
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
                  min:
                    description: Min is the smallest size of one node.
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
                  networks:
                    description: Networks lists the networks that nodes may add to
                      the group's own. An empty list allows none.
                    items:
                      maxLength: 255
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  total:
                    description: Total limits the sum over all of the group's nodes.
                    properties:
                      diskSizeInMb:
                        description: 'DiskSizeInMb is the maximum disk space in MiB:
                          boot disks, data disks and retained disks together.'
                        format: int64
                        minimum: 0
                        type: integer
                      memorySizeInMb:
                        description: MemorySizeInMb is the maximum memory, in MiB.
                        format: int64
                        minimum: 0
                        type: integer
                      nodes:
                        description: Nodes is the maximum number of machines.
                        format: int64
                        minimum: 0
                        type: integer
                      vcpus:
                        description: VCPUs is the maximum number of virtual CPUs.
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                type: object
              machineTypes:
                description: MachineTypes are named sizes for ManagedNodes to choose
                  from.
                items:
                  description: MachineType is a named size.
                  properties:
                    diskSizeInMb:
                      description: DiskSizeInMb is the boot disk's size in MiB. If
                        the template's disk or the cloud's minimum is bigger, that
                        is used.
                      format: int32
                      maximum: 65011712
                      minimum: 1024
                      type: integer
                    gpus:
                      description: GPUs are the GPUs of a node that sets none of its
                        own.
                      properties:
                        count:
                          description: 'Count is the number of GPUs. Default: 1.'
                          format: int32
                          maximum: 64
                          minimum: 1
                          type: integer
                        type:
                          description: Type is one of the group's gpuTypes. On a cloud
                            with flavors it is a GPU type in the group's status.offerings,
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
                    memorySizeInMb:
                      description: MemorySizeInMb is the memory in MiB.
                      format: int32
                      maximum: 33554432
                      minimum: 512
                      type: integer
                    name:
                      description: Name is what a ManagedNode gives as its machineType.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters, digits, '-', '_' or '.' that begin
                          and end with a letter or digit
                        rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    vcpus:
                      description: VCPUs is the number of virtual CPUs.
                      format: int32
                      maximum: 1024
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              maxUnavailable:
                description: |-
                  MaxUnavailable is how many of the group's nodes may be unavailable during a rollout. Nodes that
                  are not Ready for any other reason count too. Updating such a node is always allowed. Default: 1.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              networks:
                description: Networks are the interfaces of every node, in order.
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
                - message: address and addresses belong to one node; set them on the
                    ManagedNode
                  rule: self.all(n, !has(n.address) && !has(n.addresses))
                - message: a literal mac-address belongs to one node; set it on the
                    ManagedNode
                  rule: self.all(n, !has(n.mac__dash__address) || !n.mac__dash__address.contains(':'))
              prices:
                description: 'Prices let an autoscaler choose the cheapest node. They
                  override the cloud''s prices. Default: estimated from the size.'
                items:
                  description: Price is what a machine type or a flavor costs. Only
                    autoscalers read it.
                  properties:
                    name:
                      description: Name is the name of one of the group's machineTypes,
                        or of a flavor.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be letters, digits, '-', '_' or '.' that begin
                          and end with a letter or digit
                        rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                    perHour:
                      description: PerHour is the hourly price as a decimal number,
                        such as "0.12". Use one currency for all prices.
                      maxLength: 20
                      pattern: ^[0-9]+([.][0-9]+)?$
                      type: string
                  required:
                  - name
                  - perHour
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              provider:
                description: Provider is the cloud that machines are created in.
                properties:
                  aws:
                    description: AWS launches EC2 instances, for EKS or for a cluster
                      of your own.
                    properties:
                      amis:
                        description: |-
                          AMIs select the image. An item can also be resolve:ssm:NAME, for an SSM parameter. The newest image of each architecture is used.
                          Default, on EKS: its Amazon Linux 2023 image for the cluster's version.
                        items:
                          description: |-
                            Selector is an ID such as sg-0abc, or tags such as team=db,tier=private, or else the value of the tag Name.
                            A tag's value can have the wildcards * and ?.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      architectures:
                        description: 'Architectures are those to choose from, in order
                          of preference. Default: amd64.'
                        items:
                          enum:
                          - amd64
                          - arm64
                          type: string
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: set
                      credentialsSecret:
                        description: |-
                          CredentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                          Default: the operator's own role, from IRSA or Pod Identity.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      eks:
                        description: EKS joins the nodes to an EKS cluster, in place
                          of spec.bootstrap. Immutable.
                        properties:
                          cluster:
                            description: Cluster is its name.
                            maxLength: 100
                            minLength: 1
                            type: string
                        required:
                        - cluster
                        type: object
                      endpoint:
                        description: Endpoint takes the place of every service's own
                          address, for an emulator or a gateway.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URL such as https://api.example.com,
                            without credentials
                          rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                      externalID:
                        description: ExternalID is what the trust policy of that role
                          asks for.
                        maxLength: 255
                        minLength: 1
                        type: string
                      instanceFamilies:
                        description: |-
                          InstanceFamilies are those to choose from, such as m7i, in order of preference.
                          Default: the c, m and r families, the newest first, and any other on request.
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      instanceProfile:
                        description: InstanceProfile is the name of the instance profile
                          that gives the nodes their IAM role.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of an instance profile, not its
                            ARN
                          rule: self.matches('^[-A-Za-z0-9_+=,.@]+$')
                      instanceSizes:
                        description: 'InstanceSizes are those to choose from, such
                          as large and 2xlarge. Default: all.'
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      interruptionQueue:
                        description: InterruptionQueue is the name of an SQS queue
                          that gets EC2's spot interruption warnings, and that nothing
                          else reads.
                        maxLength: 255
                        minLength: 1
                        type: string
                      publicIP:
                        description: PublicIP gives each instance a public IPv4 address.
                        type: boolean
                      region:
                        description: Region is a region such as eu-west-1. Immutable.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      roleARN:
                        description: RoleARN is a role to assume with those credentials.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be a role's ARN, such as arn:aws:iam::111122223333:role/nodes
                          rule: self.matches('^arn:aws[-a-z]*:iam::[0-9]{12}:role/[!-~]+$')
                      securityGroups:
                        description: 'SecurityGroups select those of each interface.
                          Default: the EKS cluster''s security group, or else the
                          VPC''s default group.'
                        items:
                          description: |-
                            Selector is an ID such as sg-0abc, or tags such as team=db,tier=private, or else the value of the tag Name.
                            A tag's value can have the wildcards * and ?.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      sourceDestCheck:
                        description: |-
                          SourceDestCheck set to false lets nodes route the traffic of others. An edit applies to running instances.
                          Default: the check is left as it is, which on a new instance is on.
                        type: boolean
                      tags:
                        description: Tags are added to instances, volumes and interfaces.
                          A new or changed tag is also set on running instances.
                        items:
                          description: Tag is a key and a value that the cloud shows
                            on a machine.
                          properties:
                            key:
                              description: Key is the tag's name.
                              maxLength: 128
                              minLength: 1
                              type: string
                            value:
                              description: Value may be empty.
                              maxLength: 255
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 40
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        x-kubernetes-list-type: map
                      volumeTypes:
                        description: |-
                          VolumeTypes are what a node can name as its diskType, or as a disk's type. The first is for those that name none.
                          Default: gp3, encrypted with the account's default key.
                        items:
                          description: EBSVolumeType has the settings of new EBS volumes.
                          properties:
                            encrypted:
                              description: 'Encrypted can be set to false, unless
                                the account enforces encryption. Default: true.'
                              type: boolean
                            iops:
                              description: IOPS is required for io1 and io2. For gp3
                                it is at least 3000.
                              format: int32
                              maximum: 256000
                              minimum: 100
                              type: integer
                            kmsKeyID:
                              description: 'KMSKeyID is the ID, alias or ARN of a
                                KMS key. Default: the account''s default key for EBS.'
                              maxLength: 255
                              minLength: 1
                              type: string
                            name:
                              description: Name is what a node gives as its diskType,
                                or as a disk's type.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            throughput:
                              description: Throughput is in MiB/s, for gp3.
                              format: int32
                              maximum: 2000
                              minimum: 125
                              type: integer
                            type:
                              description: 'Type is the EBS volume type. Default:
                                gp3.'
                              enum:
                              - gp3
                              - gp2
                              - io1
                              - io2
                              - st1
                              - sc1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      zones:
                        description: 'Zones are the availability zones to use, in
                          order of preference. Default: all that have a subnet of
                          each of the group''s networks.'
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - region
                    type: object
                    x-kubernetes-validations:
                    - message: region is immutable; create another NodeGroup
                      rule: self.region == oldSelf.region
                    - message: eks is immutable; create another NodeGroup
                      rule: has(self.eks) == has(oldSelf.eks) && (!has(self.eks) ||
                        self.eks.cluster == oldSelf.eks.cluster)
                    - message: amis is required without eks
                      rule: has(self.eks) || has(self.amis)
                    - message: instanceProfile is required with eks, since a node
                        joins with its IAM role
                      rule: '!has(self.eks) || has(self.instanceProfile)'
                    - message: externalID needs roleARN
                      rule: has(self.roleARN) || !has(self.externalID)
                  bizfly:
                    description: Bizfly creates servers in Bizfly Cloud.
                    properties:
                      allowSecretsInUserData:
                        description: |-
                          AllowSecretsInUserData allows cloudInitSecret, the credentials in guest, and controlPlane.secret with a join method other than kubeadm.
                          Bizfly cannot wipe user data, so any pod that reaches the metadata service can then read them.
                        type: boolean
                      billingPlan:
                        description: 'BillingPlan is how servers are paid for. Default:
                          on_demand.'
                        enum:
                        - on_demand
                        - saving_plan
                        - spot_instance
                        type: string
                      bke:
                        description: BKE lets Bizfly Kubernetes Engine join the servers
                          to its cluster. Set it instead of bootstrap.
                        properties:
                          clusterID:
                            description: ClusterID is the cluster that this operator
                              runs in. Immutable.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be an ID: letters, digits, ''-'' and
                                ''_'''
                              rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                          joinEndpoint:
                            description: JoinEndpoint is where a server asks to join.
                              New servers need it. Over http, the cluster's token
                              is sent unencrypted.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          logEndpoint:
                            description: LogEndpoint is where a server sends the log
                              of its join. New servers need it. Over http, the log
                              is sent unencrypted.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          tokenSecret:
                            description: TokenSecret names a Secret in the operator's
                              namespace with the cluster's token under the key token.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a Secret in the operator's
                                namespace
                              rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                        required:
                        - clusterID
                        - tokenSecret
                        type: object
                      capacityTypes:
                        description: 'CapacityTypes are the other billing plans that
                          a node or a NodePool can choose, as its capacity type. Default:
                          none.'
                        items:
                          enum:
                          - spot
                          - saving-plan
                          type: string
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: set
                      categories:
                        description: 'Categories are the flavor categories to choose
                          from, in order of preference. Default: premium.'
                        items:
                          enum:
                          - basic
                          - premium
                          - enterprise
                          - dedicated
                          type: string
                        maxItems: 4
                        type: array
                        x-kubernetes-list-type: set
                      cpuVendors:
                        description: 'CPUVendors are those to choose from. Default:
                          both.'
                        items:
                          enum:
                          - Intel
                          - AMD
                          type: string
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: set
                      credentialsSecret:
                        description: |-
                          CredentialsSecret names a Secret in the operator's namespace with the keys
                          username and password, or applicationCredentialID and applicationCredentialSecret.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      diskType:
                        description: 'DiskType is the root disk''s medium. Default:
                          the first of diskTypes.'
                        enum:
                        - SSD
                        - HDD
                        type: string
                      diskTypes:
                        description: 'DiskTypes are the media that nodes can choose
                          from. Default: SSD and HDD.'
                        items:
                          enum:
                          - SSD
                          - HDD
                          type: string
                        maxItems: 2
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      endpoint:
                        description: 'Endpoint is where to log in, with or without
                          /api. Default: https://manage.bizflycloud.vn.'
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URL such as https://api.example.com,
                            without credentials
                          rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                      firewalls:
                        description: Firewalls are the IDs of the firewalls to apply
                          to each server.
                        items:
                          description: CloudID is the ID of a cloud resource.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                            rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      imageID:
                        description: ImageID is the image to boot. It takes precedence
                          over kubernetesVersion.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      imageMapping:
                        description: ImageMapping has your own image for each Kubernetes
                          version, in place of Bizfly's worker images.
                        items:
                          description: VersionImage is the image for a version of
                            Kubernetes.
                          properties:
                            imageID:
                              description: ImageID is the image to boot.
                              maxLength: 64
                              type: string
                              x-kubernetes-validations:
                              - message: 'must be an ID: letters, digits, ''-'' and
                                  ''_'''
                                rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                            kubernetesVersion:
                              description: KubernetesVersion is a version such as
                                v1.34.3.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a Kubernetes version such as v1.34.3
                                rule: self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3})?([.]flatcar)?$')
                          required:
                          - imageID
                          - kubernetesVersion
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - kubernetesVersion
                        x-kubernetes-list-type: map
                      kubernetesVersion:
                        description: |-
                          KubernetesVersion selects the image for that version, from imageMapping or else from Bizfly's worker images.
                          If there is none, the newest patch release of the same minor version is used. Default: the cluster's version.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a Kubernetes version such as v1.34.3
                          rule: self.matches('^v?1[.][0-9]{2,3}([.][0-9]{1,3})?([.]flatcar)?$')
                      networkPlan:
                        description: 'NetworkPlan is how traffic is paid for. Default:
                          free_datatransfer.'
                        enum:
                        - free_datatransfer
                        - free_bandwidth
                        type: string
                      networkPlans:
                        description: 'NetworkPlans are the plans besides networkPlan
                          that a node or a NodePool can choose. Default: none.'
                        items:
                          enum:
                          - free_datatransfer
                          - free_bandwidth
                          type: string
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: set
                      projectID:
                        description: 'ProjectID is the project to create servers in.
                          Default: the project that the login returns. Immutable.'
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      publicIPv4:
                        description: 'PublicIPv4 gives each server a public IPv4 address.
                          It cannot be added later. Default: true with bke, otherwise
                          false.'
                        type: boolean
                      publicIPv6:
                        description: PublicIPv6 gives each server a public IPv6 address.
                        type: boolean
                      region:
                        description: Region is HaNoi, HoChiMinh or VC-HaNoi, or an
                          alias such as hn. Immutable.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      sshKey:
                        description: SSHKey names a key that is stored in the account.
                        maxLength: 255
                        type: string
                      tags:
                        description: Tags are put into each server's metadata.
                        items:
                          description: Tag is a key and a value that the cloud shows
                            on a machine.
                          properties:
                            key:
                              description: Key is the tag's name.
                              maxLength: 128
                              minLength: 1
                              type: string
                            value:
                              description: Value may be empty.
                              maxLength: 255
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        x-kubernetes-list-type: map
                      volumeType:
                        description: VolumeType names the root disk's type exactly,
                          such as PREMIUM-SSD1.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      zones:
                        description: Zones are the availability zones to use, in order
                          of preference.
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - credentialsSecret
                    - region
                    - zones
                    type: object
                    x-kubernetes-validations:
                    - message: region is immutable; create another NodeGroup
                      rule: self.region == oldSelf.region
                    - message: projectID is immutable; create another NodeGroup
                      rule: has(self.projectID) == has(oldSelf.projectID) && (!has(self.projectID)
                        || self.projectID == oldSelf.projectID)
                    - message: bke and its clusterID are immutable; create another
                        NodeGroup
                      rule: has(self.bke) == has(oldSelf.bke) && (!has(self.bke) ||
                        self.bke.clusterID == oldSelf.bke.clusterID)
                    - message: set at most one of diskType and volumeType
                      rule: '!has(self.diskType) || !has(self.volumeType)'
                    - message: diskTypes must include diskType, and cannot be combined
                        with volumeType
                      rule: '!has(self.diskTypes) || !has(self.volumeType) && (!has(self.diskType)
                        || self.diskType in self.diskTypes)'
                    - message: set at most one of imageID and imageMapping
                      rule: '!has(self.imageID) || !has(self.imageMapping)'
                  huaweiCCE:
                    description: HuaweiCCE lets Huawei Cloud Container Engine create
                      and join nodes.
                    properties:
                      agency:
                        description: Agency names the IAM agency of each VM.
                        maxLength: 64
                        type: string
                      architecture:
                        description: 'Architecture is the CPU architecture of the
                          flavors to choose from. Default: amd64.'
                        enum:
                        - amd64
                        - arm64
                        type: string
                      clusterID:
                        description: ClusterID is the CCE cluster that this operator
                          runs in. Immutable.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      credentialsSecret:
                        description: |-
                          CredentialsSecret names a Secret in the operator's namespace with the keys
                          accessKey and secretKey, and for temporary keys securityToken.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      ecsGroupID:
                        description: ECSGroupID is the ID of an ECS group to create
                          the VMs in.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      endpoints:
                        description: Endpoints override the region's default service
                          URLs.
                        properties:
                          bss:
                            description: BSS is the URL of the billing service. If
                              another endpoint is set and this one is not, no prices
                              are read.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          cce:
                            description: CCE is the URL of the service that creates
                              nodes.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          ecs:
                            description: ECS is the URL of the service that lists
                              flavors.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          evs:
                            description: EVS is the URL of the volume service. If
                              another endpoint is set and this one is not, volume
                              types and their quotas are not checked.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          iam:
                            description: IAM is the URL of the identity service. If
                              another endpoint is set and this one is not, agency
                              is not checked.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          ims:
                            description: IMS is the URL of the image service. If another
                              endpoint is set and this one is not, imageID is not
                              checked.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          kps:
                            description: KPS is the URL of the key pair service. If
                              another endpoint is set and this one is not, keyPair
                              is looked up only in ECS.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                          vpc:
                            description: VPC is the URL of the service that lists
                              subnets.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: must be a URL such as https://api.example.com,
                                without credentials
                              rule: self.matches('^https?://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                        type: object
                      extraArchitectures:
                        description: ExtraArchitectures are offered too, to Karpenter
                          and to a node that names a flavor.
                        items:
                          enum:
                          - amd64
                          - arm64
                          type: string
                        maxItems: 2
                        type: array
                        x-kubernetes-list-type: set
                      flavorFamilies:
                        description: |-
                          FlavorFamilies are the families to choose from, such as c7 or s6, in order of preference.
                          Default: all that have no accelerator.
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      imageID:
                        description: ImageID is the ID of a private image.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      keyPair:
                        description: KeyPair names a key pair that is stored in the
                          project.
                        maxLength: 255
                        minLength: 1
                        type: string
                      kubernetesVolume:
                        description: 'KubernetesVolume holds images and the kubelet''s
                          files. Default: 100 GiB of SSD.'
                        properties:
                          iops:
                            description: IOPS is the provisioned number of I/O operations
                              per second.
                            format: int32
                            maximum: 256000
                            minimum: 100
                            type: integer
                          sizeInGb:
                            description: SizeInGb is the size in GiB.
                            format: int32
                            maximum: 32768
                            minimum: 10
                            type: integer
                          throughput:
                            description: Throughput is the provisioned throughput
                              in MiB/s.
                            format: int32
                            maximum: 1000
                            minimum: 125
                            type: integer
                          type:
                            description: 'Type is the medium. Default: SSD.'
                            enum:
                            - SAS
                            - SSD
                            - GPSSD
                            - ESSD
                            - ESSD2
                            - GPSSD2
                            type: string
                        required:
                        - sizeInGb
                        type: object
                        x-kubernetes-validations:
                        - message: set iops for the types ESSD2 and GPSSD2, and for
                            no other type
                          rule: has(self.iops) == (has(self.type) && self.type in
                            ['ESSD2', 'GPSSD2'])
                        - message: set throughput for the type GPSSD2, and for no
                            other type
                          rule: has(self.throughput) == (has(self.type) && self.type
                            == 'GPSSD2')
                      os:
                        description: OS is the operating system, as CCE names it.
                        maxLength: 128
                        minLength: 1
                        type: string
                      passwordSecret:
                        description: |-
                          PasswordSecret names a Secret in the operator's namespace. Its key passwordHash
                          has the hash of root's password, as "openssl passwd -6" prints it.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      podIdentity:
                        description: PodIdentity uses the agency that CCE has associated
                          with the operator's ServiceAccount.
                        type: boolean
                      postInstall:
                        description: PostInstall is a shell script that runs after
                          CCE has installed the node, and after the node's routes
                          are set.
                        maxLength: 7680
                        type: string
                      preInstall:
                        description: PreInstall is a shell script that runs before
                          CCE installs the node.
                        maxLength: 7680
                        type: string
                      projectID:
                        description: 'ProjectID is the project that has the cluster.
                          Default: the one that is named after the region. Immutable.'
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an ID: letters, digits, ''-'' and ''_'''
                          rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9_]*$')
                      region:
                        description: Region is a region's ID, such as ap-southeast-3.
                          Immutable.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be letters, digits, '-', '_' or '.' that begin
                            and end with a letter or digit
                          rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      rootVolume:
                        description: RootVolume is the boot disk's type. Its size
                          is the node's diskSizeInMb, and at least 40 GiB.
                        properties:
                          iops:
                            description: IOPS is the provisioned number of I/O operations
                              per second.
                            format: int32
                            maximum: 256000
                            minimum: 100
                            type: integer
                          throughput:
                            description: Throughput is the provisioned throughput
                              in MiB/s.
                            format: int32
                            maximum: 1000
                            minimum: 125
                            type: integer
                          type:
                            description: 'Type is the medium. Default: SSD.'
                            enum:
                            - SAS
                            - SSD
                            - GPSSD
                            - ESSD
                            - ESSD2
                            - GPSSD2
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set iops for the types ESSD2 and GPSSD2, and for
                            no other type
                          rule: has(self.iops) == (has(self.type) && self.type in
                            ['ESSD2', 'GPSSD2'])
                        - message: set throughput for the type GPSSD2, and for no
                            other type
                          rule: has(self.throughput) == (has(self.type) && self.type
                            == 'GPSSD2')
                      runtime:
                        description: 'Runtime is the container runtime. Default: containerd.'
                        enum:
                        - containerd
                        - docker
                        type: string
                      subnets:
                        description: |-
                          Subnets are for the nodes that list no network, by name or ID. A new node goes to the one with the most free addresses.
                          Default: the cluster's own subnet.
                        items:
                          description: ResourceName is the name or ID of a cloud resource.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                      tags:
                        description: Tags are put on each VM.
                        items:
                          description: Tag is a key and a value that the cloud shows
                            on a machine.
                          properties:
                            key:
                              description: Key is the tag's name.
                              maxLength: 128
                              minLength: 1
                              type: string
                            value:
                              description: Value may be empty.
                              maxLength: 255
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 8
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        x-kubernetes-list-type: map
                      userVolumes:
                        description: UserVolumes are additional disks. They are created
                          and destroyed with the node.
                        items:
                          description: HuaweiUserVolume is a data disk for your own
                            use.
                          properties:
                            iops:
                              description: IOPS is the provisioned number of I/O operations
                                per second.
                              format: int32
                              maximum: 256000
                              minimum: 100
                              type: integer
                            mountPath:
                              description: 'MountPath is where CCE mounts the disk.
                                Default: it stays unformatted.'
                              maxLength: 255
                              type: string
                              x-kubernetes-validations:
                              - message: must be an absolute path such as /data
                                rule: self.matches('^(/[-A-Za-z0-9._]+)+$')
                            sizeInGb:
                              description: SizeInGb is the size in GiB.
                              format: int32
                              maximum: 32768
                              minimum: 10
                              type: integer
                            throughput:
                              description: Throughput is the provisioned throughput
                                in MiB/s.
                              format: int32
                              maximum: 1000
                              minimum: 125
                              type: integer
                            type:
                              description: 'Type is the medium. Default: SSD.'
                              enum:
                              - SAS
                              - SSD
                              - GPSSD
                              - ESSD
                              - ESSD2
                              - GPSSD2
                              type: string
                          required:
                          - sizeInGb
                          type: object
                          x-kubernetes-validations:
                          - message: set iops for the types ESSD2 and GPSSD2, and
                              for no other type
                            rule: has(self.iops) == (has(self.type) && self.type in
                              ['ESSD2', 'GPSSD2'])
                          - message: set throughput for the type GPSSD2, and for no
                              other type
                            rule: has(self.throughput) == (has(self.type) && self.type
                              == 'GPSSD2')
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: atomic
                      zones:
                        description: Zones are the availability zones to use, in order
                          of preference.
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - clusterID
                    - region
                    - zones
                    type: object
                    x-kubernetes-validations:
                    - message: region, projectID and clusterID are immutable; create
                        another NodeGroup
                      rule: self.region == oldSelf.region && has(self.projectID) ==
                        has(oldSelf.projectID) && (!has(self.projectID) || self.projectID
                        == oldSelf.projectID) && self.clusterID == oldSelf.clusterID
                    - message: set exactly one of credentialsSecret and podIdentity
                      rule: has(self.credentialsSecret) != (has(self.podIdentity)
                        && self.podIdentity)
                    - message: CCE needs a login; set exactly one of keyPair and passwordSecret
                      rule: has(self.keyPair) != has(self.passwordSecret)
                    - message: set os, such as Huawei Cloud EulerOS 2.0, or imageID
                      rule: has(self.os) || has(self.imageID)
                    - message: an image is for one architecture; remove imageID or
                        extraArchitectures
                      rule: '!has(self.imageID) || !has(self.extraArchitectures)'
                  libvirt:
                    description: Libvirt creates VMs on libvirt hosts.
                    properties:
                      baseVolume:
                        description: BaseVolume is the volume that each root disk
                          is a copy of.
                        maxLength: 255
                        minLength: 1
                        type: string
                      credentialsSecret:
                        description: CredentialsSecret names a Secret in the operator's
                          namespace. TLS needs the keys ca.crt, tls.crt and tls.key.
                          SSH needs ssh-privatekey.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      firmware:
                        description: 'Firmware is BIOS or UEFI. Default: BIOS. Arm
                          hosts need UEFI.'
                        enum:
                        - BIOS
                        - UEFI
                        type: string
                      gpuTypes:
                        description: GPUTypes are the host devices that a node can
                          ask for with spec.gpus.
                        items:
                          description: LibvirtGPUType names a model of PCI device
                            to pass through.
                          properties:
                            deviceID:
                              description: DeviceID is the PCI device, such as "20f1".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: must be four hexadecimal digits in quotes,
                                  such as '10de'
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                            name:
                              description: Name is what a ManagedNode gives as its
                                gpus.type.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            vendorID:
                              description: VendorID is the PCI vendor, such as "10de".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: must be four hexadecimal digits in quotes,
                                  such as '10de'
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                          required:
                          - deviceID
                          - name
                          - vendorID
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      hosts:
                        description: Hosts are the hypervisors. Each is a zone. A
                          node that names no zone goes to the host with the most free
                          memory.
                        items:
                          description: LibvirtHost is one hypervisor.
                          properties:
                            hostKey:
                              description: HostKey is the host's public SSH key, as
                                in /etc/ssh/ssh_host_ed25519_key.pub or a line of
                                ssh-keyscan.
                              maxLength: 4096
                              type: string
                            name:
                              description: Name is the zone's name.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            uri:
                              description: |-
                                URI is qemu+ssh://USER@HOST/system, qemu+tls://HOST/system, or qemu:///system for a socket on the operator's own machine.
                                HOST may have a port. Except with TLS, ?socket=PATH names libvirt's socket.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be qemu+ssh://USER@HOST/system, qemu+tls://HOST/system
                                  or qemu:///system; the only parameter is socket
                                rule: self.matches('^(qemu[+]tls://([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?/system|(qemu([+]unix)?://|qemu[+]ssh://[-A-Za-z0-9._]+@([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?)/system([?]socket=/[-A-Za-z0-9._/]+)?)$')
                          required:
                          - name
                          - uri
                          type: object
                          x-kubernetes-validations:
                          - message: hostKey is required for qemu+ssh, and only for
                              that; copy it from /etc/ssh/ssh_host_ed25519_key.pub
                              on the host
                            rule: self.uri.startsWith('qemu+ssh:') == has(self.hostKey)
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      storagePool:
                        description: 'StoragePool is the pool on each host that has
                          the base volume, and gets the nodes'' volumes. Its type
                          must be dir, fs or netfs. Default: default.'
                        maxLength: 255
                        type: string
                    required:
                    - baseVolume
                    - hosts
                    type: object
                    x-kubernetes-validations:
                    - message: credentialsSecret is required for qemu+tls and qemu+ssh
                      rule: has(self.credentialsSecret) || self.hosts.all(h, !h.uri.startsWith('qemu+tls:')
                        && !h.uri.startsWith('qemu+ssh:'))
                  openstack:
                    description: OpenStack creates servers in an OpenStack cloud.
                    properties:
                      allowedAddressPairs:
                        description: AllowedAddressPairs are further addresses or
                          networks that each port may send from, such as the pods'
                          network.
                        items:
                          description: Address is an IPv4 or IPv6 address, with or
                            without a prefix length.
                          maxLength: 43
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IP address, such as 10.0.0.80, 10.0.0.80/24
                              or fd00::80/64
                            rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                        maxItems: 10
                        type: array
                        x-kubernetes-list-type: set
                      bootFromVolume:
                        description: 'BootFromVolume makes the root disk a Cinder
                          volume of the node''s diskSizeInMb, which can grow. Default:
                          the flavor''s local disk.'
                        type: boolean
                      cloud:
                        description: 'Cloud names an entry of clouds.yaml. Default:
                          the only one.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      configDrive:
                        description: 'ConfigDrive gives each server a config drive,
                          so that it needs neither DHCP nor the metadata service.
                          Default: true.'
                        type: boolean
                      credentialsSecret:
                        description: CredentialsSecret names a Secret in the operator's
                          namespace with the key clouds.yaml, and ca.crt if the cloud
                          has a private CA.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      flavors:
                        description: 'Flavors are the names or IDs of the flavors
                          to choose from. Of two of one size, the earlier is preferred.
                          Default: all.'
                        items:
                          description: ResourceName is the name or ID of a cloud resource.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      floatingIPNetwork:
                        description: FloatingIPNetwork is the name or ID of an external
                          network. Each server gets a floating IP from it, on its
                          primary interface.
                        maxLength: 255
                        minLength: 1
                        type: string
                      image:
                        description: Image is the name or ID of the image to boot.
                        maxLength: 255
                        minLength: 1
                        type: string
                      region:
                        description: 'Region overrides region_name in clouds.yaml.
                          Default: the cloud''s only region.'
                        maxLength: 255
                        minLength: 1
                        type: string
                      securityGroups:
                        description: 'SecurityGroups are the names or IDs of the security
                          groups of each port. Default: the project''s default group.'
                        items:
                          description: ResourceName is the name or ID of a cloud resource.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      volumeTypes:
                        description: |-
                          VolumeTypes are the Cinder volume types that a node can name as its diskType, or as a disk's type.
                          The first is for those that name none. Default: the cloud's default type.
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      zones:
                        description: 'Zones are the availability zones to use, in
                          order of preference. Default: all.'
                        items:
                          description: Name is the name of a zone or a machine type,
                            which must be usable as a label value.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be letters, digits, '-', '_' or '.' that
                              begin and end with a letter or digit
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - credentialsSecret
                    - image
                    type: object
                  vsphere:
                    description: VSphere clones VMs from a template through vCenter.
                    properties:
                      caBundle:
                        description: 'CABundle has the PEM certificates that verify
                          vCenter. Default: the system''s roots.'
                        maxLength: 65536
                        type: string
                      credentialsSecret:
                        description: CredentialsSecret names a Secret in the operator's
                          namespace with the keys username and password.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the operator's
                            namespace
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      customizationSpec:
                        description: CustomizationSpec names a guest customization
                          specification to apply to each clone.
                        maxLength: 255
                        type: string
                      datacenter:
                        description: Datacenter is the datacenter's name or path.
                          Immutable.
                        maxLength: 512
                        minLength: 1
                        type: string
                      datastore:
                        description: |-
                          Datastore names a datastore, or a datastore cluster. There, Storage DRS chooses the datastore if it is on.
                          Default: the datacenter's only datastore. In a zone, the default is the group's datastore.
                        maxLength: 512
                        type: string
                      folder:
                        description: 'Folder is the VM folder, relative to the datacenter''s
                          VM folder. Default: the datacenter''s VM folder.'
                        maxLength: 512
                        type: string
                      gpuTypes:
                        description: GPUTypes are the GPUs that a node can ask for
                          with spec.gpus.
                        items:
                          description: VSphereGPUType names a vGPU profile, or a model
                            of PCI device to pass through.
                          properties:
                            deviceID:
                              description: DeviceID is the PCI device, such as "20f1".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: must be four hexadecimal digits in quotes,
                                  such as '10de'
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                            name:
                              description: Name is what a ManagedNode gives as its
                                gpus.type.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            vendorID:
                              description: VendorID is the PCI vendor, such as "10de".
                              maxLength: 6
                              type: string
                              x-kubernetes-validations:
                              - message: must be four hexadecimal digits in quotes,
                                  such as '10de'
                                rule: self.matches('^(0x)?[0-9a-fA-F]{4}$')
                            vgpuProfile:
                              description: VGPUProfile is a profile such as grid_a100-8c.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set either vgpuProfile, or vendorID and deviceID
                            rule: has(self.vendorID) == has(self.deviceID) && has(self.vgpuProfile)
                              != has(self.vendorID)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      hardware:
                        description: Hardware overrides the template's virtual hardware.
                        properties:
                          coresPerSocket:
                            description: CoresPerSocket must divide each node's vcpus.
                            format: int32
                            maximum: 1024
                            minimum: 1
                            type: integer
                          cpuReservationMHz:
                            description: CPUReservationMHz is the CPU that the host
                              sets aside for each VM.
                            format: int32
                            maximum: 10000000
                            minimum: 0
                            type: integer
                          extraConfig:
                            additionalProperties:
                              description: VSphereOption is the value of an advanced
                                setting. Write TRUE, FALSE and numbers in quotes.
                              maxLength: 4096
                              type: string
                            description: ExtraConfig has advanced settings by name.
                              The keys that the operator and cloud-init use are refused.
                            maxProperties: 64
                            type: object
                          hotAdd:
                            description: HotAdd lets vCPUs and memory be added to
                              a running VM. A VM with GPUs never has it.
                            type: boolean
                          nestedVirtualization:
                            description: NestedVirtualization lets the guest run VMs
                              of its own.
                            type: boolean
                          reserveAllMemory:
                            description: ReserveAllMemory makes the host set all of
                              a VM's memory aside. A VM with GPUs always has it.
                            type: boolean
                          version:
                            description: Version is the hardware version, such as
                              vmx-19. It cannot be older than the template's.
                            maxLength: 6
                            type: string
                            x-kubernetes-validations:
                            - message: must be a hardware version such as vmx-19
                              rule: self.matches('^vmx-[1-9][0-9]$')
                        type: object
                      insecure:
                        description: Insecure turns certificate verification off.
                        type: boolean
                      linkedClone:
                        description: LinkedClone clones from the template's current
                          snapshot. That is fast, but the disk cannot grow.
                        type: boolean
                      resourcePool:
                        description: |-
                          ResourcePool is a pool's name or path, such as cluster/Resources/pool, or a cluster's name.
                          Default: the datacenter's only pool. In a zone, the default is the group's pool.
                        maxLength: 512
                        type: string
                      server:
                        description: |-
                          Server is the vCenter: a URL such as https://vcenter.example.com/sdk, or a bare host.
                          It can be changed only to another address of the same vCenter.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: must be a host or a URL such as https://vcenter.example.com/sdk,
                            without credentials
                          rule: self.matches('^(https?://)?([-A-Za-z0-9._]+|[[][0-9a-fA-F:]+[]])(:[0-9]{1,5})?(/[-A-Za-z0-9._/]*)?$')
                      storagePolicies:
                        description: StoragePolicies are the group's disk types, for
                          a node's diskType and its disks' type.
                        items:
                          description: VSphereStoragePolicy is a disk type.
                          properties:
                            datastore:
                              description: Datastore names a datastore or a datastore
                                cluster.
                              maxLength: 512
                              minLength: 1
                              type: string
                            name:
                              description: Name is what a ManagedNode gives as its
                                diskType, or as a disk's type.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            policy:
                              description: Policy names a VM storage policy. A disk
                                goes to a compatible datastore, preferably the group's.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of policy and datastore
                            rule: has(self.policy) != has(self.datastore)
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      tags:
                        description: Tags are attached to each VM before it starts.
                          They must exist.
                        items:
                          description: VSphereTag names a tag.
                          properties:
                            category:
                              description: Category is the name of the tag's category.
                              maxLength: 255
                              minLength: 1
                              type: string
                            name:
                              description: Name is the tag's name.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - category
                          - name
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      template:
                        description: Template is the template or VM to clone. library:LIBRARY/ITEM
                          is a VM template in a content library.
                        maxLength: 512
                        minLength: 1
                        type: string
                      thumbprint:
                        description: Thumbprint pins vCenter's certificate by its
                          SHA-256 or SHA-1 digest.
                        maxLength: 95
                        type: string
                        x-kubernetes-validations:
                        - message: must be a SHA-256 or SHA-1 digest in hex, such
                            as AB:CD:...
                          rule: self.matches('^(|([0-9a-fA-F]{2}:?){19}[0-9a-fA-F]{2}|([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2})$')
                      zones:
                        description: Zones are additional placements. A ManagedNode
                          chooses one with spec.zone.
                        items:
                          description: VSphereZone is a named placement.
                          properties:
                            datastore:
                              description: |-
                                Datastore names a datastore, or a datastore cluster. There, Storage DRS chooses the datastore if it is on.
                                Default: the datacenter's only datastore. In a zone, the default is the group's datastore.
                              maxLength: 512
                              type: string
                            name:
                              description: Name is what a ManagedNode gives as its
                                zone, and its Node's topology.kubernetes.io/zone label.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: must be letters, digits, '-', '_' or '.'
                                  that begin and end with a letter or digit
                                rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                            resourcePool:
                              description: |-
                                ResourcePool is a pool's name or path, such as cluster/Resources/pool, or a cluster's name.
                                Default: the datacenter's only pool. In a zone, the default is the group's pool.
                              maxLength: 512
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    required:
                    - credentialsSecret
                    - datacenter
                    - server
                    - template
                    type: object
                    x-kubernetes-validations:
                    - message: datacenter is immutable; create another NodeGroup
                      rule: self.datacenter == oldSelf.datacenter
                    - message: set at most one of caBundle, thumbprint and insecure
                      rule: '[has(self.caBundle) && size(self.caBundle) > 0, has(self.thumbprint)
                        && size(self.thumbprint) > 0, has(self.insecure) && self.insecure].filter(x,
                        x).size() <= 1'
                    - message: 'an http:// server gets the password unencrypted; use
                        https://, or set insecure: true'
                      rule: '!self.server.startsWith(''http://'') || (has(self.insecure)
                        && self.insecure)'
                type: object
                x-kubernetes-validations:
                - message: 'set exactly one provider: vsphere, bizfly, huaweiCCE,
                    libvirt, openstack or aws'
                  rule: '[has(self.vsphere), has(self.bizfly), has(self.huaweiCCE),
                    has(self.libvirt), has(self.openstack), has(self.aws)].filter(x,
                    x).size() == 1'
                - message: the kind of provider is immutable; create another NodeGroup
                  rule: has(self.vsphere) == has(oldSelf.vsphere) && has(self.bizfly)
                    == has(oldSelf.bizfly) && has(self.huaweiCCE) == has(oldSelf.huaweiCCE)
                    && has(self.libvirt) == has(oldSelf.libvirt) && has(self.openstack)
                    == has(oldSelf.openstack) && has(self.aws) == has(oldSelf.aws)
              repair:
                description: 'Repair restarts, and then replaces, nodes that stay
                  unhealthy. Default: they are only reported.'
                properties:
                  after:
                    description: 'After is how long a node may be unhealthy before
                      it is restarted. After the same time again, it is replaced.
                      Default: 10m.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                  maxUnhealthy:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnhealthy pauses repair while more nodes than this are unhealthy. It is a number, or a
                      percentage of the group's nodes, rounded up. Default: 20%.
                    maxLength: 4
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 1 to 2147483647, or a percentage
                        such as 20%
                      rule: 'type(self) == int ? self >= 1 && self <= 2147483647 :
                        self.matches(''^(100|[1-9][0-9]?)%$'')'
                type: object
              rollout:
                description: Rollout says how an update moves from one node to the
                  next.
                properties:
                  minReady:
                    description: |-
                      MinReady is how long an updated node must stay Ready before it counts as available.
                      If it fails sooner, the rollout halts. Default: 1m.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 0s, 90s or 10m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$')
                  windows:
                    description: 'Windows are the times at which an Upgrade, a Reboot
                      or a Replace may begin. Default: any time.'
                    items:
                      description: Window is a recurring period of time.
                      properties:
                        duration:
                          description: Duration is how long the window stays open.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration above zero, such as 90s, 10m
                              or 1h30m
                            rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                        schedule:
                          description: Schedule is when the window opens, in the cron
                            format of a CronJob. For example, "0 22 * * 6" is Saturday
                            at 22:00.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: 'must have five fields: minute, hour, day of
                              the month, month and day of the week, such as 0 22 *
                              * 6. The time zone goes in timeZone'
                            rule: self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[-0-9A-Za-z*?,/]+([[:blank:]]+[-0-9A-Za-z*?,/]+){4})[[:space:]]*$')
                        timeZone:
                          description: 'TimeZone is the schedule''s, as a name such
                            as Europe/Paris. Default: UTC.'
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              servingCertificateCIDRs:
                description: |-
                  ServingCertificateCIDRs are the networks whose addresses approveServingCertificates may certify.
                  Addresses from the group's pools, and addresses that the cloud assigned, need no entry.
                items:
                  description: Address is an IPv4 or IPv6 address, with or without
                    a prefix length.
                  maxLength: 43
                  type: string
                  x-kubernetes-validations:
                  - message: must be an IP address, such as 10.0.0.80, 10.0.0.80/24
                      or fd00::80/64
                    rule: self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: every item needs a prefix length, such as 10.0.0.0/24
                  rule: self.all(a, a.contains('/'))
              sshAuthorizedKeys:
                description: SSHAuthorizedKeys are public keys for the image's default
                  user. The operator itself never uses SSH.
                items:
                  maxLength: 4096
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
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
              timeouts:
                description: Timeouts limit how long the operator waits for a join,
                  a drain or a shutdown.
                properties:
                  drain:
                    description: |-
                      Drain is how long a drain may take before the deletion goes on regardless
                      of disruption budgets. Default: no limit.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                  join:
                    description: |-
                      Join is how long a node may take from power-on to registering. After that, the node is
                      Stalled and its token is revoked. Its machine is kept. It also limits a change that the agent makes. Default: 30m.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                  shutdown:
                    description: 'Shutdown is how long a guest may take to shut down
                      before it is powered off. Default: 1m.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                  volumeDetach:
                    description: 'VolumeDetach is how long to wait for evicted pods''
                      volumes to detach. Default: 5m.'
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s, 10m or
                        1h30m
                      rule: self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && self.matches('[1-9]')
                type: object
              updatePolicy:
                description: 'UpdatePolicy applies to the nodes that set none of their
                  own. Default: Manual.'
                enum:
                - Manual
                - InPlace
                - Replace
                type: string
              upgrade:
                description: Upgrade says how a node gets its kubernetesVersion.
                properties:
                  command:
                    description: |-
                      Command is a shell script that installs $KUBERNETES_VERSION, and restarts nothing. It runs as root.
                      Default: apt or dnf if they installed the kubelet, and else the distribution's own downloads.
                    maxLength: 8192
                    type: string
                type: object
            required:
            - provider
            type: object
            x-kubernetes-validations:
            - message: 'bootstrap is required on vSphere; for a kubeadm cluster, set
                bootstrap: {kubeadm: {}}'
              rule: '!has(self.provider.vsphere) || has(self.bootstrap)'
            - message: 'bootstrap is required on libvirt; for a kubeadm cluster, set
                bootstrap: {kubeadm: {}}'
              rule: '!has(self.provider.libvirt) || has(self.bootstrap)'
            - message: 'bootstrap is required on OpenStack; for a kubeadm cluster,
                set bootstrap: {kubeadm: {}}'
              rule: '!has(self.provider.openstack) || has(self.bootstrap)'
            - message: set exactly one of bootstrap, for a cluster of your own, and
                provider.bizfly.bke
              rule: '!has(self.provider.bizfly) || has(self.provider.bizfly.bke) !=
                has(self.bootstrap)'
            - message: set exactly one of bootstrap, for a cluster of your own, and
                provider.aws.eks
              rule: '!has(self.provider.aws) || has(self.provider.aws.eks) != has(self.bootstrap)'
            - message: EKS initializes Nodes and approves their certificates itself;
                remove externalCloudProvider and approveServingCertificates
              rule: '!has(self.provider.aws) || !has(self.provider.aws.eks) || !(has(self.externalCloudProvider)
                && self.externalCloudProvider || has(self.approveServingCertificates)
                && self.approveServingCertificates)'
            - message: CCE joins nodes itself; remove bootstrap
              rule: '!has(self.provider.huaweiCCE) || !has(self.bootstrap)'
            - message: set at most one of networks and provider.huaweiCCE.subnets
              rule: '!has(self.provider.huaweiCCE) || !has(self.provider.huaweiCCE.subnets)
                || !has(self.networks) || size(self.networks) == 0'
            - message: k3s and rke2 issue serving certificates themselves; remove
                approveServingCertificates
              rule: '!has(self.approveServingCertificates) || !self.approveServingCertificates
                || !has(self.bootstrap) || !(has(self.bootstrap.k3s) || has(self.bootstrap.rke2))'
            - message: controlPlane.secret is required with kubeadm, k3s and rke2
              rule: '!has(self.controlPlane) || !has(self.bootstrap) || has(self.bootstrap.external)
                || has(self.controlPlane.secret)'
            - message: kubeadm takes its control plane's settings from the ConfigMap
                kubeadm-config; remove controlPlane.extraConfig
              rule: '!has(self.controlPlane) || !has(self.controlPlane.extraConfig)
                || !has(self.bootstrap) || !has(self.bootstrap.kubeadm)'
          status:
            default: {}
            description: NodeGroupStatus is the observed state of a group.
            properties:
              apiServer:
                description: APIServer is the address of the EKS cluster that nodes
                  join.
                type: string
              autoscaling:
                description: Autoscaling is what else the autoscalers need to know
                  about new nodes.
                properties:
                  diskSizeInMb:
                    description: DiskSizeInMb is the boot disk to ask for if the machine
                      type has no size for it. It is absent if the group's default
                      serves.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  gpuTypeLabels:
                    description: GPUTypeLabels are the keys under which the cloud's
                      own Karpenter provider gives a Node's GPU type. All Nodes with
                      GPUs get them.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  labelPrefix:
                    description: LabelPrefix is that of the labels which the cloud's
                      own Karpenter provider sets. Karpenter's nodes get those too.
                    type: string
                  region:
                    description: Region is the value of their label topology.kubernetes.io/region.
                    type: string
                  regionLabels:
                    description: RegionLabels are the keys under which the cloud's
                      CSI drivers give a Node's region.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  zoneLabels:
                    description: ZoneLabels are the keys under which the cloud's CSI
                      drivers repeat a Node's zone.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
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
              diskTypes:
                description: DiskTypes are the disk types that nodes can use. The
                  first is the default, except on vSphere, where the default is the
                  group's datastore.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              gpuTypes:
                description: GPUTypes are the GPU types that nodes can use, on a cloud
                  without flavors.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              guestCredentials:
                description: GuestCredentials is a salted digest of the Secrets that
                  spec.guest names.
                type: string
              heldAddresses:
                description: HeldAddresses are in use by existing machines, and are
                  not allocated to other nodes.
                items:
                  description: HeldAddress is a machine's address that appears in
                    no ManagedNode's status and on no Node.
                  properties:
                    address:
                      description: Address is the address, without a prefix length.
                      type: string
                    owner:
                      description: Owner is the ManagedNode name in the machine's
                        ownership tag.
                      type: string
                  required:
                  - address
                  - owner
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              images:
                description: Images says what the group's name for its image stands
                  for now.
                items:
                  description: Image is what a group's name for its image stands for.
                  properties:
                    id:
                      description: ID changes when the name comes to mean another
                        image.
                      type: string
                    name:
                      description: Name is the name in the group's spec.
                      type: string
                    since:
                      description: Since is when the name was first seen to mean this
                        image.
                      format: date-time
                      pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    variant:
                      description: Variant is set if the image depends on the flavor.
                        It is the architecture, followed by -gpu for flavors that
                        have GPUs.
                      type: string
                    zone:
                      description: Zone is set if each zone has its own image of that
                        name.
                      type: string
                  required:
                  - id
                  - name
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              machineTypes:
                description: MachineTypes describe new nodes of the group's machineTypes.
                items:
                  description: MachineTypeStatus describes a new node of one of the
                    group's machineTypes.
                  properties:
                    allocatable:
                      description: Allocatable is how much of the node its pods can
                        use.
                      properties:
                        ephemeralStorageInMb:
                          description: EphemeralStorageInMb is the local storage in
                            MiB.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        gpus:
                          description: GPUs is the number of GPUs.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        measured:
                          description: Measured is true if a Node has reported the
                            figures since the group was last edited. Otherwise they
                            are estimates.
                          type: boolean
                        memorySizeInMb:
                          description: MemorySizeInMb is the memory in MiB.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        milliCPU:
                          description: MilliCPU is the CPU, in thousandths of a vCPU.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        pods:
                          description: Pods is the number of pods.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      type: object
                    name:
                      description: Name is the machine type's.
                      type: string
                  required:
                  - allocatable
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              networkPlans:
                description: NetworkPlans are those that nodes can use. The first
                  is the default.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              nodes:
                default: 0
                description: Nodes is the number of ManagedNodes that name this group.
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
              offerings:
                description: Offerings are the flavors that nodes can use, smallest
                  first. It is empty if the cloud has no flavors.
                items:
                  description: Offering is a flavor that a group's nodes can use.
                  properties:
                    allocatable:
                      description: Allocatable is how much of a new node its pods
                        can use.
                      properties:
                        ephemeralStorageInMb:
                          description: EphemeralStorageInMb is the local storage in
                            MiB.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        gpus:
                          description: GPUs is the number of GPUs.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        measured:
                          description: Measured is true if a Node has reported the
                            figures since the group was last edited. Otherwise they
                            are estimates.
                          type: boolean
                        memorySizeInMb:
                          description: MemorySizeInMb is the memory in MiB.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        milliCPU:
                          description: MilliCPU is the CPU, in thousandths of a vCPU.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        pods:
                          description: Pods is the number of pods.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      type: object
                    architecture:
                      description: Architecture is amd64 or arm64.
                      type: string
                    capacityTypes:
                      description: CapacityTypes are the ways to buy the flavor besides
                        on-demand.
                      items:
                        description: CapacityType is the way in which a machine is
                          bought.
                        enum:
                        - on-demand
                        - spot
                        - saving-plan
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    category:
                      description: Category is the cloud's class or family of the
                        flavor.
                      type: string
                    diskSizeInMb:
                      description: DiskSizeInMb is the size of the root disk in MiB,
                        where that comes with the flavor.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    gpus:
                      description: GPUs are the flavor's GPUs.
                      properties:
                        count:
                          description: 'Count is the number of GPUs. Default: 1.'
                          format: int32
                          maximum: 64
                          minimum: 1
                          type: integer
                        type:
                          description: Type is one of the group's gpuTypes. On a cloud
                            with flavors it is a GPU type in the group's status.offerings,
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
                    memorySizeInMb:
                      description: MemorySizeInMb is the memory in MiB.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    name:
                      description: Name is the cloud's name for the flavor. A ManagedNode
                        can use it as its machineType.
                      type: string
                    onRequest:
                      description: OnRequest is true for a flavor that a node gets
                        only if it asks for GPUs, or names the flavor.
                      type: boolean
                    pricePerHour:
                      description: PricePerHour is the cloud's price as a decimal
                        number, if the account may read prices.
                      type: string
                    pricePercent:
                      description: 'PricePercent weights the estimate for a flavor
                        that has no price, where a category costs more or less than
                        usual. Default: 100.'
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    soldOut:
                      description: SoldOut are the zones where the cloud lists the
                        flavor as sold out, or recently failed to supply it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    spotPrices:
                      description: SpotPrices are the cloud's prices for a spot machine,
                        if the account may read them.
                      items:
                        description: SpotPrice is what a flavor costs as a spot machine
                          in one zone.
                        properties:
                          perHour:
                            description: PerHour is the cloud's latest price, as a
                              decimal number.
                            type: string
                          zone:
                            description: Zone is one of the flavor's zones.
                            type: string
                        required:
                        - perHour
                        - zone
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    vcpus:
                      description: VCPUs is the number of virtual CPUs.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    zones:
                      description: Zones are the zones where the flavor is available
                        now, in the group's order of preference.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - architecture
                  - memorySizeInMb
                  - name
                  - vcpus
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
              orphanCount:
                description: OrphanCount is the total number of orphans.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              orphans:
                description: |-
                  Orphans names up to 100 machines in the group's placement that have this cluster's ownership tag but
                  no ManagedNode. The operator never destroys them. To manage one again, create a ManagedNode with its name.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              problems:
                description: Problems lists all that the last check found. The condition
                  Ready has the first.
                items:
                  description: Problem is one thing that is wrong with a group.
                  properties:
                    message:
                      description: Message says what is wrong, and what to do.
                      type: string
                    reason:
                      description: Reason is a condition reason.
                      type: string
                    warning:
                      description: Warning is true if nodes can be created in spite
                        of it.
                      type: boolean
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              readyNodes:
                default: 0
                description: ReadyNodes is how many of them are Ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              retainedDiskCount:
                description: RetainedDiskCount is the total number of retained disks.
                format: int64
                type: integer
              retainedDiskSizeInMb:
                description: RetainedDiskSizeInMb is the total size of the retained
                  disks, in MiB.
                format: int64
                type: integer
              retainedDisks:
                description: RetainedDisks lists up to 500 of the group's data disks
                  that no ManagedNode uses. They still cost money.
                items:
                  description: RetainedDisk is a data disk of the group that no ManagedNode
                    uses.
                  properties:
                    attachedTo:
                      description: AttachedTo names the machines that the disk is
                        still attached to.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: ID is the cloud's ID for the disk.
                      type: string
                    name:
                      description: Name is the disk's name in the spec.
                      type: string
                    node:
                      description: 'Node and Name say who gets the disk back: a ManagedNode
                        named Node that lists a disk named Name.'
                      type: string
                    sizeInMb:
                      description: SizeInMb is the size in MiB.
                      format: int64
                      type: integer
                    zones:
                      description: Zones are the zones whose machines can reach the
                        disk. An empty name is the group's own placement.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - id
                  - name
                  - node
                  - sizeInMb
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              retainedDisksError:
                description: RetainedDisksError says why the cloud's disks cannot
                  be listed, so that the three fields above may be outdated.
                type: string
              rollout:
                description: Rollout sums up their updates.
                properties:
                  message:
                    description: Message explains the state.
                    type: string
                  nextWindow:
                    description: NextWindow is when the next window opens. It is absent
                      while one is open, and if the group has none.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  startedAt:
                    description: StartedAt is when the first update began. It is removed
                      once no update is left that runs by itself.
                    format: date-time
                    pattern: ^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  state:
                    description: State is Complete, Progressing, WaitingForWindow,
                      WaitingForApproval, Paused, Halted after a failed update, or
                      Stalled by an edit that is refused.
                    type: string
                type: object
              scope:
                description: Scope identifies the vCenter, project or cluster that
                  the group first connected to. The group cannot move to another.
                type: string
              securityGroups:
                description: SecurityGroups are the IDs that the group's selectors
                  stand for now.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              subnets:
                description: Subnets are what the group's networks stand for now,
                  on a cloud where each zone has its own.
                items:
                  description: Subnet is one of those that a group's network stands
                    for.
                  properties:
                    cidr:
                      description: CIDR has its addresses.
                      type: string
                    id:
                      description: ID is the cloud's ID of the subnet.
                      type: string
                    network:
                      description: Network is the name in the group's spec.
                      type: string
                    zone:
                      description: Zone is the one zone that the subnet is in.
                      type: string
                  required:
                  - cidr
                  - id
                  - network
                  - zone
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              unsupported:
                description: Unsupported lists the features that the group's cloud
                  does not support.
                items:
                  description: Unsupported is a feature that a cloud does not support.
                  properties:
                    feature:
                      description: Feature is the feature's name.
                      type: string
                    why:
                      description: Why gives the reason, or what to do instead.
                      type: string
                  required:
                  - feature
                  - why
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              upToDateNodes:
                default: 0
                description: UpToDateNodes is how many of them match their spec and
                  the group.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              updatingNodes:
                default: 0
                description: UpdatingNodes is how many of them are being updated.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              zones:
                description: Zones are the zones that nodes can use, if the cloud
                  has no flavors.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
