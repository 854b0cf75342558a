/** One report on long work. A task is over when `done` reaches `total`. */
export interface Progress {
  task: string
  unit: 'bytes' | 'tools' | 'queries' | 'tokens'
  done: number
  total: number
}

export type OnProgress = (progress: Progress) => void
