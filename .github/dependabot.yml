version: 2
updates:
  - package-ecosystem: cargo
    directory: /
    schedule:
      interval: weekly
    groups:
      compatible:
        update-types: [minor, patch]

  - package-ecosystem: gomod
    directories: [/clients/go, /tests/data/naming, /tests/fakes/*, /tests/lab/cluster-api]
    schedule:
      interval: monthly
    groups:
      go:
        patterns: ["*"]

  - package-ecosystem: pip
    directory: /clients/python
    schedule:
      interval: monthly

  - package-ecosystem: github-actions
    directories: [/, /.github/actions/*]
    schedule:
      interval: monthly
    groups:
      actions:
        patterns: ["*"]
