/** Every tuned number in ranking. `docs/ranking.md` says how they were chosen. */
export const RANKING = {
  /** How much each text counts in a tool's vector. */
  vector: { summary: 0.8, name: 0.2, aliases: 0.25, examples: 0.4 },
  /** Where a tool's summary is cut. Longer is slower to index, and blurs what the tool is for. */
  summaryTokens: 44,
  /** How much a word counts in each field. */
  fields: {
    name: 2,
    aliases: 2,
    description: 1,
    examples: 0.7,
    parameterNames: 0.5,
    parameterText: 0.7,
  },
  /** BM25: how fast repeats stop counting, and how much a long field is discounted. */
  saturation: 0.9,
  lengthDiscount: 0.4,
  /** Keeps the best of several poor keyword matches from earning the full weight. */
  keywordDamping: 14,
  /** A few words cannot score much, so their damping is at most this many times what they could. */
  shortQueryDamping: 1.5,
  /** The most that words in the tool's own order add, as in "pull request". */
  pairWeight: 0.15,
  /** Favours a source's general tools over its niche ones, which match any one wording better. */
  centralityWeight: 0.2,
  /** Favours tools that can be called with fewer arguments. */
  requiredPenalty: 0.02,
  /** How far a step's scores rise toward the best step's, so that each step gets a tool. */
  stepLift: 0.7,
  /** How much a tool gains from suiting several steps. At 0 only its best step counts. */
  stepSoftness: 0.07,
  /** The share of a score that comes from the steps; the rest is the whole query's. */
  stepShare: 0.7,
  /** The share of a score that comes from `context`, when there is one. */
  contextShare: 0.4,
  learning: {
    /** How hard its queries pull on a tool's vector. Higher gains more, at unused tools' cost. */
    weight: 24,
    /** A tool with this many reports gets half the pull. */
    doubt: 45,
    /** The furthest that a tool's vector can turn, in radians. It bounds what false reports can do. */
    widestTurn: 0.87,
    /** Taken off a tool's score for each radian, so that used tools do not crowd out new ones. */
    handicap: 0.1,
    /** With this many tools used, half of their mean query is taken as typical of all queries. */
    typicalDoubt: 200,
    /** Lower credits a report to only the step that is nearest the tool. */
    stepFocus: 1,
  },
  /** In a small catalog the nearest tool is less often near by chance, so less closeness will do. */
  smallCatalogCredit: 0.03,
  /** A long query's details pull it away from the tool that serves it, so less of a lead will do. */
  lengthCredit: 0.06,
}

/** The numbers that depend on what made the query's vector. */
export interface Calibration {
  /** The most that keywords add to the cosine. Higher favours exact words over meaning. */
  keywordWeight: number
  /** A best cosine below this is no match. Higher rejects more real requests. */
  noneBelow: number
  /** A lead over the average tool below this is a weak match. Higher doubts more real requests. */
  weakBelow: number
}

export const MODEL_CALIBRATION: Calibration = {
  keywordWeight: 0.8,
  noneBelow: 0.17,
  weakBelow: 0.416,
}
