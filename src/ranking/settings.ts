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
  /** Each field's usual number of terms. The catalog's own mean would let hidden tools move a score. */
  usualLengths: {
    name: 4,
    aliases: 3,
    description: 14,
    examples: 20,
    parameterNames: 6,
    parameterText: 30,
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
  /** Favours a source's general tools over its niche ones. A tuned model has learnt to, and skips this. */
  centralityWeight: 0.2,
  /** Favours tools that can be called with fewer arguments. */
  requiredPenalty: 0.02,
  /** Puts a deprecated tool behind the one that replaces it. */
  deprecatedPenalty: 0.1,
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
  /** An inferred lookup displaces only a runner-up that trails the best tool by this much. */
  lookupGap: 0.15,
  /** In a small catalog the nearest tool is less often near by chance, so less closeness will do. */
  smallCatalogCredit: 0.03,
  /** A long query's details pull it away from the tool that serves it, so less of a lead will do. */
  lengthCredit: 0.06,
}

/** What differs for toolsift's own model, which was tuned on the phrasebook. */
export const TUNED = {
  /** It reads a name well inside the summary, so the name needs no run of its own. */
  vector: { summary: 1, name: 0, aliases: 0.3, examples: 1.2 },
  /** Favours short names. A long one is mostly a niche tool's: `getIssuePropertyKeys`, not `getIssue`. */
  longNamePenalty: 0.01,
  borrowing: {
    /** How many phrasebook tools lend their requests' meaning, and how many of those lend words. */
    lenders: 3,
    wordLenders: 2,
    /** About how many terms that comes to. */
    usualLength: 44,
    /** A tool borrows nothing if its nearest lender's cosine is under the first, and fully from the second. */
    cosines: [0.55, 0.9],
    /** Lower leaves more to the nearest lender. */
    softness: 0.05,
    /** The most that borrowed meaning counts, against 1 for the tool's own. */
    weight: 0.8,
    /** The cosine that borrowed meaning could give by itself. No match at or below it is strong. */
    reach: 0.45,
  },
} as const

/** What is known of a query's best tool. `match.ts` says what each is. */
export type Evidence = Record<'cosine' | 'lead' | 'familiarity' | 'destructive', number>

/** The numbers that depend on what made the query's vector and the tools'. */
export interface Calibration {
  /** The most that keywords add to the cosine. Higher favours exact words over meaning. */
  keywordWeight: number
  /** The same for borrowed words. Higher helps slang, and costs queries that use the tool's words. */
  borrowedWeight?: number
  /** A best cosine below this is no match. Higher rejects more real requests. */
  noneBelow: number
  /**
   * The bar for a strong match. A number is the least lead over the average tool. Weights, which
   * `npm run bench:calibrate` fits, must sum the evidence to more than `above`.
   */
  strong: number | (Evidence & { above: number })
}

/** By what embeds the query. A sum of tokens lies further from every tool than a model's vector does. */
export const CALIBRATIONS: Record<'model' | 'table', Record<'tuned' | 'other', Calibration>> = {
  model: {
    tuned: {
      keywordWeight: 0.7,
      borrowedWeight: 0.25,
      noneBelow: 0.27,
      strong: { cosine: 5.7, lead: 5.19, familiarity: -0.23, destructive: -1.21, above: 3.42 },
    },
    other: { keywordWeight: 0.8, noneBelow: 0.17, strong: 0.416 },
  },
  table: {
    tuned: {
      keywordWeight: 0.7,
      borrowedWeight: 0.25,
      noneBelow: 0.23,
      strong: { cosine: 3.99, lead: 5.88, familiarity: -0.23, destructive: -1.25, above: 2.64 },
    },
    other: { keywordWeight: 1, noneBelow: 0.15, strong: 0.35 },
  },
}
