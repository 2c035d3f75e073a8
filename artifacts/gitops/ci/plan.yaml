# A GitHub Actions workflow that posts the plan on each pull request. Copy it to .github/workflows/.
# The runner needs kubectl, the plugin, gh, and a kubeconfig that has the role managednode-viewer.
name: plan
on:
  pull_request:
    paths: ["nodes/**"]
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    # Code from a fork must not run on a machine that reaches the cluster.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v5
      - name: Plan
        shell: bash
        run: |
          kubectl kustomize nodes/ |
            kubectl managednode plan -f - --prune --fail-on-disruption=automatic -o markdown > "$RUNNER_TEMP/plan.md"
      - name: Comment
        if: ${{ !cancelled() }}
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          if [ -s "$RUNNER_TEMP/plan.md" ]; then
            gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/plan.md"
          fi
