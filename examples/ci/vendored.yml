# A GitHub Actions workflow for a project in vendored mode. docs/ci.md says what OWNER and COMMIT stand for.
name: patches

on:
  pull_request:
  schedule:
    - cron: "17 5 * * *"

# A newer run may cancel an older one at any moment; that is safe.
concurrency:
  group: patches-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # A new pin changes the lockfile, and so the key.
      - uses: actions/cache@v4
        id: installed
        with:
          path: node_modules
          key: modules-${{ runner.os }}-${{ hashFiles('package-lock.json') }}
      - if: steps.installed.outputs.cache-hit != 'true'
        run: npm ci
      - uses: OWNER/socket-patch@COMMIT
      - run: npm test

  refresh:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/socket-patch@COMMIT
        with:
          gate: false
      - run: socket-patch scan --mode vendored --yes
        env:
          SOCKET_API_TOKEN: ${{ secrets.SOCKET_API_TOKEN }}
      - run: npm ci && socket-patch status
      - name: Offer what changed as a branch
        run: |
          git add --all
          git diff --cached --quiet && exit
          git -c user.name=patches -c user.email=patches@example.com commit -m "Vendor new security patches"
          git push --force origin HEAD:refs/heads/security-patches
