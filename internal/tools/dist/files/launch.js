#!/usr/bin/env node
// Runs this platform's binary, and passes on its signals and its exit code.
'use strict'
const { spawn } = require('child_process')
const { constants } = require('os')
const { join } = require('path')

/** @type {string} */
const platform = `${process.platform}-${process.arch}`
const child = spawn(join(__dirname, 'bin', platform, 'socket-patch'), process.argv.slice(2), { stdio: 'inherit' })

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => child.kill(signal))
}
child.on('error', (/** @type {Error} */ error) => {
  console.error(`error: socket-patch cannot start on ${platform}: ${error.message}; build it from source with go install`)
  process.exit(1)
})
child.on('exit', (/** @type {?number} */ code, /** @type {string} */ signal) => {
  process.exit(code === null ? 128 + constants.signals[signal] : code)
})
