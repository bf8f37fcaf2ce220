// Package backup checks that backups of a cluster of real processes, taken under
// load with the real command, restore to exact balances.
//
// Tellers move money in transactions, and a keyed actor keeps the accounts. Each
// backup is restored, and its books are audited against what the tellers had been
// told by then. The tests need the build tag "process"; make test-backup runs them.
//
// It is a part of Geminga's tests and no API.
package backup
