import { createHash } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { build } from 'esbuild'
import { licencesOf } from './licences.js'

const { outputFiles, metafile } = await build({
  entryPoints: ['src/console/main.tsx', 'src/console/styles/index.css'],
  outdir: 'console',
  write: false,
  metafile: true,
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  logLevel: 'warning',
})
const [script, style] = ['.js', '.css'].map(
  (ending) => outputFiles.find(({ path }) => path.endsWith(ending))!.text,
)
const hashOf = (text = '') => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="M2 3h12M4.5 8h7M7 13h2" stroke="#3b6fe0" stroke-width="2.5" stroke-linecap="round"/></svg>`

// One document with nothing to fetch, so it works under any path. The policy names its two parts.
const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>toolsift</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">
<style>${style}</style>
<body>
<noscript>The console needs JavaScript.</noscript>
<script type="module">${script}</script>
<!--
${licencesOf(metafile)}
-->
`

const page = { html, scriptHash: hashOf(script), styleHash: hashOf(style) }
await writeFile(
  'src/http/console.generated.ts',
  `// Bundled from src/console by scripts/build-console.ts.
export const PAGE = ${JSON.stringify(page)}
`,
)
