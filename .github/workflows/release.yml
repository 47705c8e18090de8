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
  binary:
    needs: test
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, platform: linux-amd64}
          - {runner: ubuntu-24.04-arm, platform: linux-arm64}
          - {runner: macos-15-intel, platform: darwin-amd64}
          - {runner: macos-15, platform: darwin-arm64}
    runs-on: ${{ matrix.runner }}
    env:
      GH_TOKEN: ${{ github.token }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - name: Install the C compiler for the static binary
        if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -qq musl-tools
      - run: cargo xtask binary "$PLATFORM"
      - name: Check the tag, since the archives' links hold only if it is that of the version
        run: test "$("target/binaries/$PLATFORM/jenkube" --version)" = "jenkube ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/binaries/${{ matrix.platform }}
          if-no-files-found: error
      - name: Push the image for this architecture
        if: runner.os == 'Linux'
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$PLATFORM"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --tag "$image" .
          docker run --rm "$image" --version
          docker push "$image"
  release:
    needs: binary
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          path: target/binaries
      - name: Install the C compiler for the static binary
        run: sudo apt-get update -qq && sudo apt-get install -qq musl-tools
      - name: Make the archives
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          echo "IMAGE=$image:${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
          cargo xtask dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$image"
          for platform in {linux,darwin}-{amd64,arm64}; do
            test -f "target/dist/jenkube-${GITHUB_REF_NAME#v}-$platform.tar.gz"
          done
      - name: Give both images one name
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE" "$IMAGE-linux-amd64" "$IMAGE-linux-arm64"
      - name: Make a draft release
        run: gh release create "$GITHUB_REF_NAME" target/dist/* --draft --verify-tag --notes-file CHANGELOG.md
