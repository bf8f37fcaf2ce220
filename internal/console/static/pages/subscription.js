import { html } from '../lib.js';
import { link, parseTopic, usePoll, useStats, v1 } from '../api.js';
import { Traffic } from '../chart.js';
import { count, duration, rate } from '../format.js';
import { Badge, Card, Empty, Heading, Loading, Problem, Table } from '../parts.js';
import { Restart } from './actors.js';
import { Cursor } from './cursor.js';
import { Messages } from './messages.js';
import { Reset, Skip } from './repairs.js';
import { clientColumns, trailOf } from './topic.js';

const verdicts = {
  caught_up: ['good', 'Caught up'],
  moving: ['good', 'Moving'],
  awaiting_ack: ['warn', 'Waiting for an ack'],
  delay: ['', 'Delayed'],
  no_consumer: ['warn', 'No consumer'],
  no_permits: ['warn', 'No permits'],
  unacked_limit: ['warn', 'At the unacked limit'],
  slow_connection: ['warn', 'Slow connection'],
  draining_key: ['warn', 'A key is draining'],
  unowned_key: ['warn', 'A key has no consumer'],
  open_transaction: ['warn', 'Behind an open transaction'],
  pending_ack: ['warn', 'An ack waits for its transaction'],
  rate_limit: ['', 'At its rate limit'],
  archive: ['bad', 'Waiting for the archive'],
  dead_letter: ['warn', 'Storing a dead letter'],
  suspect: ['warn', 'A message is on trial'],
  blocked_forwarder: ['bad', 'A forwarder is blocked'],
  no_worker: ['warn', 'No worker'],
  failing_key: ['warn', 'A key keeps failing'],
  parked_actor: ['bad', 'An actor is parked'],
  no_quorum: ['bad', 'No quorum'],
};

// A message that has been with its consumer for fewer seconds than this is no worry.
const promptAck = 5;

export function Subscription({ params }) {
  const [topic, name] = [params.get('topic') ?? '', params.get('name') ?? ''];
  const { local } = parseTopic(topic);
  const why = usePoll(v1('explain', { topic, subscription: name }));
  const { data: stats, partitioned } = useStats(topic, { excludePublishers: 'true', perPartition: 'false' });
  // Of a partitioned topic, the partition with the oldest unacked message is explained.
  const explained = partitioned ? why.data?.topic : topic;
  const own = stats && Object.hasOwn(stats.subscriptions, name) && stats.subscriptions[name];
  return html`
    <${Heading} title=${name} trail=${[...trailOf(topic), [local, link('topic', { name: topic })]]}
      note=${partitioned && explained && `Explained by ${parseTopic(explained).local}`}>
      <${Skip} topic=${topic} name=${name} partitioned=${partitioned} />
      <${Reset} topic=${topic} name=${name} />
    <//>
    <${Problem} of=${why} />
    ${why.data ? html`<${Verdict} why=${why.data} />` : html`<${Loading} unless=${why.error} />`}
    ${why.data?.cursor && html`<${Cursor} cursor=${why.data.cursor} />`}
    ${own && html`
      <${Traffic} id=${`${topic}/${name}`} reading=${stats} rateIn=${stats.msgRateIn} rateOut=${own.msgRateOut} backlog=${own.msgBacklog} />
      <${Consumers} subscription=${own} />
      ${explained && html`<${Messages} topic=${explained} name=${name} />`}`}`;
}

function Verdict({ why }) {
  const { oldest } = why;
  const prompt = why.cause === 'awaiting_ack' && !(oldest?.age_seconds > promptAck);
  const [tone, title] = verdicts[prompt ? 'moving' : why.cause] ?? ['warn', why.cause];
  const facts = oldest && [
    ['Oldest unacked', oldest.id],
    ['Key', oldest.key || '–'],
    ['Age', duration(oldest.age_seconds)],
    ['Held by', oldest.holder?.name ?? '–'],
  ];
  return html`<section class="card verdict ${tone}" aria-label="What it waits for">
    <div>
      <h2>${title}</h2>
      <p>${why.summary}</p>
      ${why.remedy && !prompt && html`<p class="muted">${why.remedy}</p>`}
      ${why.actor && html`<p><${Restart} id=${why.actor} /></p>`}
    </div>
    ${facts && html`<dl class="facts">${facts.map(([label, value]) => html`<dt>${label}</dt><dd title=${value}><bdi>${value}</bdi></dd>`)}</dl>`}
  </section>`;
}

function stateOf(consumer, subscription) {
  if (['Exclusive', 'Failover'].includes(subscription.type) && subscription.activeConsumerName !== consumer.consumerName) return ['', 'standby'];
  if (consumer.blockedConsumerOnUnackedMsgs) return ['warn', 'at its unacked limit'];
  return consumer.availablePermits > 0 ? ['good', 'ready'] : ['warn', 'no permits'];
}

const Consumers = ({ subscription }) => html`<${Card} title="Consumers" aside=${subscription.consumers.length > 0 && subscription.type}>
  <${Table} rows=${subscription.consumers} id=${(c) => `${c.address} ${c.consumerName} ${c.connectedSince}`} columns=${[
    { title: 'Consumer', name: true, cell: (c) => html`<bdi>${c.consumerName}</bdi>` },
    { title: 'State', text: true, cell: (c) => { const [tone, text] = stateOf(c, subscription); return html`<${Badge} tone=${tone}>${text}<//>`; } },
    ...clientColumns,
    { title: 'Permits', cell: (c) => count(c.availablePermits) },
    { title: 'Unacked', cell: (c) => count(c.unackedMessages) },
    { title: 'Out/s', cell: (c) => rate(c.msgRateOut) },
  ]} empty=${html`<${Empty} title="No consumer is connected">The subscription keeps its messages until one comes.<//>`} />
<//>`;
