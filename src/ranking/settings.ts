/** Every tuned number in ranking. `docs/search.md` says how they were chosen. */
export const RANKING = {
  /** How much each text counts in a tool's vector. */
  vector: { head: 0.4, full: 0.4, name: 0.2, source: 0.25, aliases: 0.25, examples: 0.4 },
  /** How much a word counts in each field. */
  fields: {
    name: 2,
    aliases: 2,
    description: 1,
    examples: 0.7,
    parameterNames: 0.5,
    parameterText: 0.3,
  },
  /** BM25: how fast repeats stop counting, and how much a long field is discounted. */
  saturation: 1.2,
  lengthDiscount: 0.6,
  /** The most that keywords add to the cosine. Higher favours exact words over meaning. */
  keywordWeight: 0.4,
  /** Keeps the best of several poor keyword matches from earning the full weight. */
  keywordDamping: 7,
  /** How far a step's scores rise toward the best step's, so that each step gets a tool. */
  stepLift: 0.4,
  /** The share of a score that comes from the best single step; the rest is the whole query's. */
  stepShare: 0.7,
  /** The share of a score that comes from `context`, when there is one. */
  contextShare: 0.4,
  /** Best scores below these make a match `none` and `weak`. Higher rejects more real requests. */
  noneBelow: 0.25,
  weakBelow: 0.4,
}
