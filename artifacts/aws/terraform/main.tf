# Gives an EKS cluster the operator, its IAM role, a role for its nodes, and an interruption queue.
# See docs/reference/aws.md.
terraform {
  required_providers {
    aws  = { source = "hashicorp/aws", version = ">= 5.33" }
    helm = { source = "hashicorp/helm", version = "~> 3.0" }
  }
}

variable "region" {
  type = string
}

variable "cluster" {
  description = "The EKS cluster. It needs access entries, and an IAM OIDC provider."
  type        = string
}

variable "image" {
  description = "The repository that you have pushed the operator's image to."
  type        = string
}

variable "subnets" {
  description = "The subnets of the nodes, by ID or by tag."
  type        = string
  default     = "kubernetes.io/role/internal-elb=1"
}

provider "aws" {
  region = var.region
}

data "aws_caller_identity" "this" {}

data "aws_eks_cluster" "this" {
  name = var.cluster
}

data "aws_iam_openid_connect_provider" "this" {
  url = data.aws_eks_cluster.this.identity[0].oidc[0].issuer
}

provider "helm" {
  kubernetes = {
    host                   = data.aws_eks_cluster.this.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.this.certificate_authority[0].data)
    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "aws"
      args        = ["eks", "get-token", "--cluster-name", var.cluster, "--region", var.region]
    }
  }
}

locals {
  name      = "managednode-${var.cluster}"
  namespace = "managednode-system"
  issuer    = trimprefix(data.aws_eks_cluster.this.identity[0].oidc[0].issuer, "https://")
  # The charts are in this repository.
  charts = "${path.module}/../../../charts"
}

resource "aws_iam_role" "node" {
  name = "${local.name}-node"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy_attachment" "node" {
  for_each   = toset(["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"])
  role       = aws_iam_role.node.name
  policy_arn = "arn:aws:iam::aws:policy/${each.key}"
}

resource "aws_iam_instance_profile" "node" {
  name = aws_iam_role.node.name
  role = aws_iam_role.node.name
}

resource "aws_eks_access_entry" "node" {
  cluster_name  = var.cluster
  principal_arn = aws_iam_role.node.arn
  type          = "EC2_LINUX"
}

resource "aws_sqs_queue" "interruptions" {
  name                      = local.name
  message_retention_seconds = 300
  sqs_managed_sse_enabled   = true
}

resource "aws_cloudwatch_event_rule" "interruptions" {
  name          = local.name
  event_pattern = jsonencode({ source = ["aws.ec2"], detail-type = ["EC2 Spot Instance Interruption Warning"] })
}

resource "aws_cloudwatch_event_target" "interruptions" {
  rule = aws_cloudwatch_event_rule.interruptions.name
  arn  = aws_sqs_queue.interruptions.arn
}

resource "aws_sqs_queue_policy" "interruptions" {
  queue_url = aws_sqs_queue.interruptions.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sqs:SendMessage"
      Principal = { Service = "events.amazonaws.com" }
      Resource  = aws_sqs_queue.interruptions.arn
      Condition = { ArnEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.interruptions.arn } }
    }]
  })
}

resource "aws_iam_role" "operator" {
  name = "${local.name}-operator"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = data.aws_iam_openid_connect_provider.this.arn }
      Condition = {
        StringEquals = {
          "${local.issuer}:aud" = "sts.amazonaws.com"
          "${local.issuer}:sub" = "system:serviceaccount:${local.namespace}:managednode-manager"
        }
      }
    }]
  })
}

resource "aws_iam_role_policy" "operator" {
  role = aws_iam_role.operator.name
  policy = templatefile("${path.module}/../policy.json", {
    ACCOUNT     = data.aws_caller_identity.this.account_id
    CLUSTER_ID  = var.cluster
    EKS_CLUSTER = var.cluster
    NODE_ROLE   = aws_iam_role.node.name
    QUEUE       = aws_sqs_queue.interruptions.name
    REGION      = var.region
  })
}

resource "helm_release" "crds" {
  name             = "managednode-crds"
  chart            = "${local.charts}/managednode-crds"
  namespace        = local.namespace
  create_namespace = true
}

resource "helm_release" "operator" {
  name      = "managednode"
  chart     = "${local.charts}/managednode-operator"
  namespace = local.namespace
  values = [yamlencode({
    image          = { repository = var.image }
    clusterID      = var.cluster
    serviceAccount = { annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.operator.arn } }
    features       = { joinTokens = false }
    agent          = { enabled = true }
    nodeGroups = {
      default = {
        provider = {
          aws = {
            region            = var.region
            eks               = { cluster = var.cluster }
            instanceProfile   = aws_iam_instance_profile.node.name
            interruptionQueue = aws_sqs_queue.interruptions.name
          }
        }
        networks = [{ network = var.subnets }]
      }
    }
  })]
  depends_on = [helm_release.crds, aws_iam_role_policy.operator, aws_eks_access_entry.node]
}
