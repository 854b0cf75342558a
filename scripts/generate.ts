// Writes the `*.generated.ts` files, without which the source neither runs nor type-checks.
import './build-console.js'
import './build-kernel.js'
import './build-version.js'
