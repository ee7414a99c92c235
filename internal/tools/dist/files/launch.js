#!/usr/bin/env node
// Runs this platform's binary, and passes on its signals and its exit code.
'use strict'
const { spawn } = require('child_process')
const { readdirSync } = require('fs')
const { constants } = require('os')
const { dirname, join } = require('path')
const { name, optionalDependencies } = require('./package.json')

const platform = `${process.platform}-${process.arch}`
const fromSource = 'build socket-patch from source with go install'

/** @param {string} cause @param {string} remedy @returns {never} */
function fail(cause, remedy) {
  console.error(`error: ${cause}; ${remedy}`)
  process.exit(1)
}

// From a registry the binary is in a package of its own. The archive that is installed by path has it inside.
/** @returns {string} */
function packageWithBinary() {
  const own = `${name}-${platform}`
  const built = optionalDependencies ? own in optionalDependencies : readdirSync(join(__dirname, 'bin')).includes(platform)
  if (!built) {
    fail(`this ${name} was packed without a binary for ${platform}`, `pack it again with one, or ${fromSource}`)
  }
  if (!optionalDependencies) {
    return __dirname
  }
  try {
    return dirname(require.resolve(`${own}/package.json`))
  } catch {
    return fail(
      `${own}, the optional dependency that has the binary, is not installed`,
      'install on this platform, without --omit=optional or --no-optional',
    )
  }
}

const binary = join(packageWithBinary(), 'bin', platform, 'socket-patch')
const child = spawn(binary, process.argv.slice(2), { stdio: 'inherit' })

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => child.kill(signal))
}
child.on('error', (/** @type {Error} */ error) => {
  fail(`socket-patch cannot start: ${error.message}`, `install again, or ${fromSource}`)
})
child.on('exit', (/** @type {?number} */ code, /** @type {string} */ signal) => {
  process.exit(code === null ? 128 + constants.signals[signal] : code)
})
