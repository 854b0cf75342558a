import Table from 'cli-table3'
import { print, printable } from './output.js'

const GAP = 2
const NARROWEST_LAST_COLUMN = 24
const WIDTH_WHEN_PIPED = 120
const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left',
  'left-mid',
  'mid',
  'mid-mid',
  'right',
  'right-mid',
  'middle',
]

/** Prints aligned columns, one line a row. The last column is cut to fit the terminal. */
export function printTable(head: readonly string[], rows: readonly (readonly string[])[]): void {
  const room = process.stdout.columns || WIDTH_WHEN_PIPED
  const lines = [head, ...rows].map((row) =>
    row.map((cell) => printable(cell).replace(/\s+/g, ' ').slice(0, room)),
  )
  const widths = head
    .slice(0, -1)
    .map((_, column) => GAP + lines.reduce((most, row) => Math.max(most, row[column]!.length), 0))
  const left = Math.max(NARROWEST_LAST_COLUMN, room - widths.reduce((sum, width) => sum + width, 0))
  const table = new Table({
    chars: Object.fromEntries(BORDERS.map((border) => [border, ''])),
    colWidths: [...widths.map(() => null), left],
    style: { border: [], head: [], 'padding-left': 0, 'padding-right': GAP },
  })
  table.push(...lines)
  print(table.toString().replace(/ +$/gm, ''))
}
