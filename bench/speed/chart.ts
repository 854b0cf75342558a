import { OURS, SYSTEMS, type System } from '../support/contender.js'
import { range } from '../support/numbers.js'
import { whole } from '../support/report.js'
import type { Searching } from './searching.js'

const PANEL = { width: 236, height: 220, gap: 54, left: 56, top: 100 }
const WIDTH = 890
const HEIGHT = 376
/** Mid-tones on no background, which read on a light page and on a dark one. */
const INK = '#768390'
const MARKS: Record<System, { colour: string; shape: string }> = {
  toolsift: { colour: '#2f81f7', shape: '<circle r="7"/>' },
  'toolsift, token table': { colour: '#1a9e77', shape: '<path d="M0-8 8 0 0 8-8 0z"/>' },
  toolpick: { colour: '#d9730d', shape: '<path d="M-5-5h10v10h-10z"/>' },
  Orama: { colour: '#b365d6', shape: '<path d="M0-6 6.5 5h-13z"/>' },
  'plain scan': { colour: INK, shape: '<path d="M0 6 6.5-5h-13z"/>' },
}

const at = (x: number, y: number) => `transform="translate(${x.toFixed(1)} ${y.toFixed(1)})"`
const text = (x: number, y: number, words: string, more = '') =>
  `<text ${at(x, y)} ${more}>${words}</text>`
const line = (path: string) => `<path d="${path}" stroke="${INK}" stroke-opacity="0.25"/>`
const mark = (system: System, x: number, y: number) =>
  `<g ${at(x, y)} fill="${MARKS[system].colour}" fill-opacity="0.85">${MARKS[system].shape}</g>`

/** Recall against latency, with a panel for each of three catalogs. */
export function drawChart(rows: readonly Searching[]): string {
  const powers = rows.map(({ medianMs }) => Math.log10(medianMs))
  const decades = [Math.floor(Math.min(...powers)), Math.ceil(Math.max(...powers))] as const
  const panels = [...new Set(rows.map(({ size }) => size))].map((size, i) => {
    const own = rows.filter((row) => row.size === size)
    const place = at(PANEL.left + i * (PANEL.width + PANEL.gap), PANEL.top)
    return `<g ${place}>\n${drawPanel(own, decades).join('\n')}\n</g>`
  })
  const title = 'Recall against latency: up and to the left is better'
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}" role="img" font-family="system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<title>${title}</title>`,
    text(8, 20, title, 'font-size="16" font-weight="600"'),
    ...drawLegend(),
    ...panels,
    `<text transform="translate(14 ${PANEL.top + PANEL.height / 2}) rotate(-90)" text-anchor="middle">Recall@5, % (scales differ)</text>`,
    text(WIDTH / 2, HEIGHT - 10, 'Median uncached search, ms (log scale)', 'text-anchor="middle"'),
    '</svg>\n',
  ].join('\n')
}

function drawLegend(): string[] {
  let x = 16
  return SYSTEMS.map((system) => {
    const weight = OURS.includes(system) ? 'font-weight="600"' : ''
    const entry = mark(system, x, 46) + text(x + 14, 50.5, system, weight)
    x += 48 + 7 * system.length
    return entry
  })
}

function drawPanel(rows: readonly Searching[], [first, last]: readonly [number, number]) {
  const { width, height } = PANEL
  const recalls = rows.map(({ recallAt5 }) => 100 * recallAt5)
  const step = Math.max(...recalls) - Math.min(...recalls) > 20 ? 10 : 5
  const top = Math.min(100, step * Math.ceil((Math.max(...recalls) + 1) / step))
  const bottom = step * Math.floor((Math.min(...recalls) - 1) / step)
  const xOf = (power: number) => (width * (power - first)) / (last - first)
  const yOf = (recall: number) => (height * (top - recall)) / (top - bottom)
  return [
    text(0, -14, `${whole(rows[0]!.size)} tools`, 'font-weight="600"'),
    ...range(last - first + 1).map((i) => {
      const x = xOf(first + i)
      const ms = String(Number(`1e${first + i}`))
      return line(`M${x.toFixed(1)} 0v${height}`) + text(x, height + 18, ms, 'text-anchor="middle"')
    }),
    ...range((top - bottom) / step + 1).map((i) => {
      const recall = bottom + i * step
      const y = yOf(recall)
      return line(`M0 ${y.toFixed(1)}h${width}`) + text(-8, y + 4, `${recall}`, 'text-anchor="end"')
    }),
    ...rows.map((row, i) => mark(row.system, xOf(Math.log10(row.medianMs)), yOf(recalls[i]!))),
  ]
}
