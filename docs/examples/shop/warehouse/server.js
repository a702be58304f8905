// A customer's receiver. It keeps the newest state of each order, whatever repeats or comes late.
import { appendFileSync, fsyncSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { VerificationError, Verifier } from "hooklog";

const MAX_BODY_BYTES = 4 << 20;
const verifier = new Verifier(process.env.WEBHOOK_SECRET);

// The file stands in for a database. An event is in it before Hooklog gets its answer.
const inbox = openSync("orders.jsonl", "a+");
const seen = new Set();
const orders = new Map();
for (const line of readFileSync(inbox, "utf8").split("\n").filter(Boolean)) apply(JSON.parse(line));

function apply(event) {
  seen.add(event.id);
  const order = event.data.object;
  if (order.version <= (orders.get(order.id)?.version ?? 0)) return `stale ${order.id} ${order.status}`;
  orders.set(order.id, order);
  return `applied ${order.id} ${order.status}`;
}

function receive(event) {
  if (event.test || event.erased || !event.type.startsWith("order.")) return `ignored ${event.type}`;
  if (seen.has(event.id)) return `duplicate ${event.id}`;
  appendFileSync(inbox, `${JSON.stringify(event)}\n`);
  fsyncSync(inbox);
  return apply(event);
}

async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new RangeError("the body is too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

const server = createServer(async (request, response) => {
  try {
    console.log(receive(verifier.verify(request.headers, await readBody(request)).event()));
    response.writeHead(204).end();
  } catch (error) {
    console.error(error.message);
    response.writeHead(error instanceof VerificationError ? 400 : 500).end(); // Hooklog retries a 500
  }
});
server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => {
  console.log(`Receiving webhooks at http://127.0.0.1:${server.address().port}`);
});
