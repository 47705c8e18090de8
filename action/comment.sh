#!/usr/bin/env bash
# Plans $SPEC, a file, a folder or a Kustomize overlay, against its version without the pull request.
# It keeps one comment up to date with the plan.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
: "${BASE:?this action runs on pull_request events}"

# The base branch may have moved, and other people's edits are no part of this plan.
if [[ $(git rev-parse HEAD) == "$PULL_REQUEST_HEAD" ]]; then
  base=$(gh api "repos/$GITHUB_REPOSITORY/compare/$BASE...$PULL_REQUEST_HEAD" --jq .merge_base_commit.sha)
else
  # GitHub has merged the pull request into the first parent. A shallow clone names that only here.
  base=$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | head -n 1)
fi
git fetch --quiet --depth=1 origin "$base"
GIT_INDEX_FILE=$work/index git read-tree "$base"
GIT_INDEX_FILE=$work/index git -C "$(git rev-parse --show-toplevel)" checkout-index --all --prefix="$work/base/"
before=$work/base/$(git rev-parse --show-prefix)$SPEC

is_an_overlay() {
  [[ -f $1/kustomization.yaml || -f $1/kustomization.yml || -f $1/Kustomization ]]
}

baseline=--from
if is_an_overlay "$before"; then
  kubectl kustomize "$before" >"$work/before.yaml"
elif [[ -d $before ]]; then
  jenkube sort "$before" >"$work/before.yaml"
elif [[ -f $before ]]; then
  cp -- "$before" "$work/before.yaml"
else
  echo '{"apiVersion": "v1", "kind": "List", "items": []}' >"$work/before.yaml"
  baseline=--live
fi

after=$SPEC
if is_an_overlay "$SPEC"; then
  after=$work/kustomized.yaml
  kubectl kustomize "./$SPEC" >"$after"
fi

code=0
jenkube plan "$baseline" "$work/before.yaml" --applied-with "$APPLIED_WITH" -o markdown --exit-code -- "$after" \
  >"$work/plan" 2>"$work/diagnostics" || code=$?

marker="<!-- jenkube plan $(printf %s "$SPEC" | git hash-object --stdin) -->"
{
  echo "$marker"
  cat "$work/plan"
  # Indented text is a code block, whatever the text holds.
  printf '\nFrom %s:\n\n' 'jenkube plan'
  printf '    %s\n' "${SPEC//$'\n'/ }"
  sed 's/^/    /' "$work/diagnostics"
} >"$work/comment"
cat "$work/comment" >>"$GITHUB_STEP_SUMMARY"
if (($(wc -c <"$work/comment") > 65000)); then
  printf "%s\n%s\n\nThe plan is too long for a comment. It is in the job's summary.\n" "$marker" "$(head -n 1 "$work/plan")" >"$work/comment"
fi

issues=repos/$GITHUB_REPOSITORY/issues
earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq ".[] | select(.body | startswith(\"$marker\")) | .id")
if [[ $earlier ]]; then
  gh api --silent --method PATCH "$issues/comments/${earlier%%$'\n'*}" --field "body=@$work/comment"
else
  gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$work/comment"
fi

echo "restarts=$( ((code == 4)) && echo true || echo false)" >>"$GITHUB_OUTPUT"
cat "$work/diagnostics" >&2
[[ $code == [034] ]]
