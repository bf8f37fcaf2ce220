import { html } from '../lib.js';
import { count, rate } from '../format.js';
import { Badge, Card, Table } from '../parts.js';

const lag = (ms) => (ms < 1000 ? `${ms} ms` : `${count(Math.round(ms / 1000))} s`);

export function Replication({ clusters }) {
  const rows = Object.entries(clusters).map(([name, r]) => ({ ...r, name }));
  return rows.length > 0 && html`
    <${Card} title="Other clusters" aside="Lag is the age of the oldest message that a cluster lacks">
      <${Table} rows=${rows} id=${(r) => r.name} columns=${[
        { title: 'Cluster', name: true, cell: (r) => html`<bdi>${r.name}</bdi>` },
        { title: 'State', text: true, cell: (r) => (r.connected ? 'replicating' : html`<${Badge} tone="warn">blocked<//> <bdi>${r.blockedBy}</bdi>`) },
        { title: 'In/s', cell: (r) => rate(r.msgRateIn) },
        { title: 'Out/s', cell: (r) => rate(r.msgRateOut) },
        { title: 'Backlog', cell: (r) => count(r.replicationBacklog) },
        { title: 'Lag', cell: (r) => lag(r.replicationDelayInMillis) },
      ]} />
    <//>`;
}
