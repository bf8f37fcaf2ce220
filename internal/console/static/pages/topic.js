import { html } from '../lib.js';
import { call, link, parseTopic, topicPath, useStats } from '../api.js';
import { Action } from '../action.js';
import { Traffic } from '../chart.js';
import { bytes, count, plural, rate, since, sum } from '../format.js';
import { Badge, Card, Empty, Heading, Loading, Problem, SubscriptionLink, Table, Tiles, TopicLink } from '../parts.js';
import { Redrive } from './repairs.js';
import { Replication } from './replication.js';

const maxPartitions = 50;

// trailOf leads to a topic: a partition's goes through its partitioned topic.
export function trailOf(name) {
  const { domain, namespace, local } = parseTopic(name);
  const trail = [['Topics', link('topics')], [namespace, link('topics', { search: `://${namespace}/` })]];
  const whole = /^(.+)-partition-\d+$/s.exec(local)?.[1];
  return whole ? [...trail, [whole, link('topic', { name: `${domain}://${namespace}/${whole}` })]] : trail;
}

export const clientColumns = [
  { title: 'Address', text: true, cell: (c) => c.address.replace(/^\//, '') },
  { title: 'Connected', cell: (c) => since(c.connectedSince) },
];

export function Topic({ params }) {
  const name = params.get('name') ?? '';
  const { local } = parseTopic(name);
  const stats = useStats(name);
  const note = stats.data && (stats.partitioned ? plural(stats.data.metadata.partitions, 'partition') : `Served by ${stats.data.ownerBroker}`);
  const unload = async () => {
    await call('PUT', `${topicPath(name)}/unload`);
    return `${local} has been unloaded.`;
  };
  return html`
    <${Heading} title=${local} trail=${trailOf(name)} note=${note}>
      ${!stats.partitioned && html`<a class="button" href=${link('actors', { topic: name })}>Actors</a>`}
      ${local.endsWith('-DLQ') && html`<${Redrive} topic=${name} />`}
      <${Action} label="Unload" title=${`Unload ${local}?`} run=${unload}>
        <p>Its actors stop and are rebuilt from the journal. Its clients reconnect by themselves, and get what is unacked again. Nothing is lost.</p>
      <//>
    <//>
    <${Problem} of=${stats} />
    ${stats.data ? html`<${Figures} name=${name} stats=${stats.data} />` : html`<${Loading} unless=${stats.error} />`}`;
}

function Figures({ name, stats }) {
  const subscriptions = Object.entries(stats.subscriptions).map(([name, s]) => ({ ...s, name }));
  const backlog = sum(subscriptions, (s) => s.msgBacklog);
  return html`
    <${Tiles} tiles=${[
      ['Messages in', `${rate(stats.msgRateIn)}/s`, `${bytes(stats.msgThroughputIn)}/s`],
      ['Messages out', `${rate(stats.msgRateOut)}/s`, `${bytes(stats.msgThroughputOut)}/s`],
      ['Backlog', count(backlog), `in ${plural(subscriptions.length, 'subscription')}`],
      ['Stored', bytes(stats.storageSize), `deduplication ${stats.deduplicationStatus.toLowerCase()}`],
    ]} />
    <${Traffic} id=${name} reading=${stats} rateIn=${stats.msgRateIn} rateOut=${stats.msgRateOut} backlog=${backlog} />
    <${Card} title="Subscriptions" aside="Open one to see what it waits for">
      <${Table} rows=${subscriptions} id=${(s) => s.name} columns=${[
        { title: 'Subscription', name: true, cell: (s) => html`<${SubscriptionLink} topic=${name} name=${s.name} />` },
        { title: 'Type', text: true, cell: (s) => (s.consumers.length > 0 ? s.type : '–') },
        { title: 'Consumers', cell: (s) => s.consumers.length || html`<${Badge} tone=${s.msgBacklog > 0 ? 'warn' : ''}>none<//>` },
        { title: 'Out/s', cell: (s) => rate(s.msgRateOut) },
        { title: 'Unacked', cell: (s) => count(s.unackedMessages) },
        { title: 'Delayed', cell: (s) => count(s.msgDelayed) },
        { title: 'Backlog', cell: (s) => count(s.msgBacklog) },
      ]} empty=${html`<${Empty} title="No subscriptions" command="geminga consume TOPIC -s NAME --from earliest">
        Messages are kept only for a subscription, or by a retention policy.<//>`} />
    <//>
    ${stats.partitions && html`<${Partitions} byName=${stats.partitions} />`}
    <${Replication} clusters=${stats.replication} />
    <${Card} title="Producers">
      <${Table} rows=${stats.publishers} id=${(p) => `${p.address} ${p.producerId}`} columns=${[
        { title: 'Producer', name: true, cell: (p) => html`<bdi>${p.producerName}</bdi>` },
        { title: 'Access', text: true, cell: (p) => p.accessMode },
        ...clientColumns,
        { title: 'In/s', cell: (p) => rate(p.msgRateIn) },
      ]} empty=${html`<${Empty} title="No producer is connected" />`} />
    <//>`;
}

function Partitions({ byName }) {
  const all = Object.entries(byName).map(([name, p]) => ({ ...p, name, backlog: sum(Object.values(p.subscriptions), (s) => s.msgBacklog) }));
  all.sort((a, b) => b.backlog - a.backlog || a.name.localeCompare(b.name, 'en', { numeric: true }));
  return html`<${Card} title="Partitions" aside=${all.length > maxPartitions ? `The ${maxPartitions} largest backlogs` : 'By backlog'}>
    <${Table} rows=${all.slice(0, maxPartitions)} id=${(p) => p.name} columns=${[
      { title: 'Partition', name: true, cell: (p) => html`<${TopicLink} name=${p.name} />` },
      { title: 'Node', text: true, cell: (p) => p.ownerBroker },
      { title: 'In/s', cell: (p) => rate(p.msgRateIn) },
      { title: 'Out/s', cell: (p) => rate(p.msgRateOut) },
      { title: 'Backlog', cell: (p) => count(p.backlog) },
      { title: 'Stored', cell: (p) => bytes(p.storageSize) },
    ]} />
  <//>`;
}
