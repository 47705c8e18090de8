name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  packages: write
jobs:
  test:
    uses: ./.github/workflows/test.yml
    with:
      full: true
  release:
    needs: test
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the C compiler for the static binary
        run: sudo apt-get update -qq && sudo apt-get install -qq musl-tools
      - name: Make the archives
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          echo "IMAGE=$image:${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
          cargo xtask dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$image"
          # The archives' links hold only if the tag is that of the version.
          test -f "target/dist/jenkube-${GITHUB_REF_NAME#v}-linux-amd64.tar.gz"
      - name: Push the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$IMAGE" .
          docker push "$IMAGE"
      - name: Make a draft release
        run: gh release create "$GITHUB_REF_NAME" target/dist/* --draft --verify-tag --notes-file CHANGELOG.md
