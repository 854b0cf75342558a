import { createMemoryStore, createOnnxEmbedder, createToolSearch } from '../../src/index.js'

/** The real model, loaded once for each test file. */
export const model = await createOnnxEmbedder()

/** Shared, so that a tool that several tests use is embedded once. */
const store = createMemoryStore()

export const searchOver = (tools, options = {}) =>
  createToolSearch({ tools, model, store, ...options })

/** The real model, with a list of every text that it is given. */
export function watchedModel() {
  const texts = []
  return {
    ...model,
    texts,
    embed(batch, kind) {
      texts.push(...batch)
      return model.embed(batch, kind)
    },
  }
}

export const namesOf = (reply) => reply.tools.map(({ name }) => name)

export const tool = (name, description = '', rest = {}) => ({ name, description, ...rest })

export const OFFICE_TOOLS = [
  tool('send_email', 'Send an email message to one or more recipients.', {
    source: 'mail',
    category: 'Messages',
    tags: ['outbound'],
  }),
  tool('search_inbox', 'Search the inbox for email messages.', {
    source: 'mail',
    category: 'Messages',
    annotations: { readOnlyHint: true },
  }),
  tool('create_event', 'Add a meeting to the calendar.', { source: 'calendar' }),
  tool('delete_event', 'Remove a meeting from the calendar.', { source: 'calendar' }),
  tool('refund_payment', 'Refund a card payment to the customer.', { source: 'billing' }),
  tool('list_invoices', 'List the invoices of a customer.', {
    source: 'billing',
    annotations: { readOnlyHint: true },
  }),
  tool('get_forecast', 'Get the weather forecast for a city.', { source: 'weather' }),
]
