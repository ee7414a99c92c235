package lock

// ContentHash lets the tests make a lock that is up to date.
var ContentHash = contentHash
