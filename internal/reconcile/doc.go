// Package reconcile is the one path that every command takes to a change:
//
//	survey → choose a Goal for each package → plan the difference
//
// Commands differ only in their goals. A plan is staged in one transaction,
// and a package whose part fails stays as it was.
package reconcile
