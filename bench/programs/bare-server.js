// The floor for any HTTP server: it reads a request and sends back as many bytes as it is asked for.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const server = createServer(async (request, response) => {
  response.end(' '.repeat((await json(request)).bytes))
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
