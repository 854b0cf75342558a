import { describe } from 'vitest'
import { createMemoryStore } from '../../src/index.js'
import { storeWithin } from '../../src/store/store.js'
import { keepsTheStoreContract } from './contract.js'

describe('the memory store', () => keepsTheStoreContract(createMemoryStore))

describe('a store within another', () => {
  const shared = createMemoryStore()
  let parts = 0
  keepsTheStoreContract(() => storeWithin(shared, `part-${parts++}/`))
})
