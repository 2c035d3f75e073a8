# One folder for each group, and one file for each node or set. Create the credentials Secret separately.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Deleting the Argo CD Application deletes no node. Removing a node from Git still does.
commonAnnotations: {argocd.argoproj.io/sync-options: Delete=false}
resources:
  - lab/nodegroup.yaml
  - lab/db-01.yaml
  - lab/workers.yaml
