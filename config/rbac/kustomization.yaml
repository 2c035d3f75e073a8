# Add the folders control-plane and serving-certificates if your groups use those features.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service_account.yaml
  - user_roles.yaml
  - manager
  - join
  - agent
  - metrics
