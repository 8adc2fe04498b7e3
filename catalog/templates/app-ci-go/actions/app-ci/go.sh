#!/usr/bin/env bash
# Checks the Go module in this folder.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}

[ -f go.mod ] || fail "There is no go.mod here. Name its folder in the setting workflows.goFolders."

# Vendored code and test data are not the project's to format.
unformatted=$(git ls-files -z '*.go' ':(exclude,glob)**/vendor/**' ':(exclude,glob)**/testdata/**' | xargs -0r gofmt -l)
[ -z "$unformatted" ] || fail "Run gofmt on ${unformatted//$'\n'/, }."

# In a workspace, tidying would look for the other modules online.
if [[ $(go env GOWORK) != /* ]]; then
  go mod tidy
  [ -z "$(git status --porcelain -- go.mod go.sum)" ] || fail "go.mod or go.sum is not current. Run go mod tidy."
fi
go vet ./...
# The race detector needs a C compiler.
if [ "$(go env CGO_ENABLED)" = 1 ]; then go test -race ./...; else go test ./...; fi
