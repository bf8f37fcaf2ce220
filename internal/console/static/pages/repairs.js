// The changes that can be made to a subscription, and to dead letters.
import { html, useState } from '../lib.js';
import { call, subscriptionPath, v1 } from '../api.js';
import { Action } from '../action.js';
import { plural } from '../format.js';

// Pick is a list of [value, label], whose last choice needs the field that is its child.
function Pick({ name, label, choices, children }) {
  const [value, setValue] = useState(choices[0][0]);
  return html`<label>${label}
      <select name=${name} value=${value} onChange=${(e) => setValue(e.target.value)}>${choices.map(([v, text]) => html`<option value=${v}>${text}</option>`)}</select>
    </label>
    ${value === choices.at(-1)[0] && children}`;
}

// Partitions have no oldest entries in common, so a partitioned topic's backlog is skipped whole.
export function Skip({ topic, name, partitioned }) {
  const run = async ({ what = 'all', count }) => {
    const entries = what === 'some' ? Number(count) : 1;
    await call('POST', `${subscriptionPath(topic, name)}/${what === 'all' ? 'skip_all' : `skip/${entries}`}`);
    return `Skipped ${what === 'all' ? 'the whole backlog' : plural(entries, 'entry', 'entries')} of ${name}.`;
  };
  return html`<${Action} label="Skip" title=${`Skip messages of ${name}?`} danger run=${run}>
    <p>They count as acked, though no consumer has handled them. A batch is one entry, and is skipped whole.</p>
    ${partitioned ? html`<p>This skips the whole backlog of every partition. To skip less, open a partition.</p>` : html`
      <${Pick} name="what" label="How much" choices=${[['one', 'The oldest entry'], ['all', 'The whole backlog'], ['some', 'A number of the oldest entries']]}>
        <label>Entries<input name="count" type="number" min="1" step="1" required /></label>
      <//>`}
  <//>`;
}

export function Reset({ topic, name }) {
  const run = async ({ to, time }) => {
    await call('POST', `${subscriptionPath(topic, name)}/resetcursor/${to === 'time' ? new Date(time).getTime() : 0}`);
    return `${name} has been reset.`;
  };
  return html`<${Action} label="Reset" title=${`Reset ${name}?`} danger run=${run}>
    <p>Its consumers reconnect and get every stored message from that point on, acked or not. Every message before it counts as acked.</p>
    <${Pick} name="to" label="Start from" choices=${[['earliest', 'The oldest stored message'], ['time', 'A time of publishing']]}>
      <label>Time, in your zone<input name="time" type="datetime-local" step="1" required /></label>
    <//>
  <//>`;
}

export function Redrive({ topic }) {
  const run = async () => {
    let entries = 0;
    for (let more = true; more; ) {
      const done = await call('POST', v1('dlq/redrive'), { body: { topic } });
      entries += done.redriven;
      more = done.more;
    }
    return `Redrove ${plural(entries, 'dead letter')}.`;
  };
  return html`<${Action} label="Redrive" title="Redrive the dead letters?" danger run=${run}>
    <p>Each goes back to the topic that it came from, where every subscription gets it as a new message. Mend what made them fail first.</p>
  <//>`;
}
