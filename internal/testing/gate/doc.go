// Package gate tests the GitHub Action and the pre-commit hooks that lie at the top of the repository.
package gate
