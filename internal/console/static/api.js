// Calls to the node, and polling. Paths are relative, so a proxy may add a prefix.
import { useEffect, useState } from './lib.js';

const pollInterval = 1000;

// Credentials last as long as the tab, and are no cookie, so no other site can spend them.
export function setCredentials(header) {
  if (header) sessionStorage.setItem('authorization', header);
  else sessionStorage.removeItem('authorization');
}

export const hasCredentials = () => sessionStorage.getItem('authorization') !== null;

export async function call(method, path, { body, signal } = {}) {
  const headers = hasCredentials() ? { Authorization: sessionStorage.getItem('authorization') } : {};
  let response, text;
  try {
    response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new Error('The node does not answer. It may be restarting.');
  }
  let answer = null;
  try {
    answer = JSON.parse(text);
  } catch {
    // A change has no answer, and a proxy's refusal is no JSON.
  }
  if (response.ok) return answer;
  if (response.status === 401) dispatchEvent(new Event('unauthenticated'));
  throw Object.assign(new Error(answer?.reason ?? `The answer was ${response.status} ${response.statusText}.`), { status: response.status });
}

// usePoll reads a path again and again, one call at a time, while the tab is seen.
// After an error, data is what came last. With an interval of 0 it reads only
// when asked to refresh, and with no path never.
export function usePoll(path, interval = pollInterval) {
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (!path) return;
    const ended = new AbortController();
    let timer;
    const read = async (first) => {
      if (first || !document.hidden) {
        const got = await call('GET', path, { signal: ended.signal }).then((data) => ({ data, error: null }), (error) => ({ error }));
        if (ended.signal.aborted) return;
        setState((old) => ({ ...(old.path === path && old), path, ...got }));
      }
      if (interval) timer = setTimeout(read, interval);
    };
    read(true);
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [path, interval, round]);
  const { data, error } = state.path === path ? state : {};
  return { data, error, refresh: () => setRound((n) => n + 1) };
}

function withQuery(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return query ? `${path}?${query}` : path;
}

export const v1 = (route, params) => withQuery(`api/v1/${route}`, params);
export const link = (page, params) => withQuery(`#/${page}`, params);

// parseTopic takes a name in any of the forms that clients do.
export function parseTopic(name) {
  const [, domain = 'persistent', namespace = 'public/default', local] = /^(?:([^/]*):\/\/)?(?:([^/]+\/[^/]+)\/)?(.*)$/s.exec(name);
  return { domain, namespace, local };
}

const escaped = (path) => path.split('/').map(encodeURIComponent).join('/');

export function topicPath(name) {
  const { domain, namespace, local } = parseTopic(name);
  return `admin/v2/${encodeURIComponent(domain)}/${escaped(namespace)}/${encodeURIComponent(local)}`;
}

// useStats polls a topic's stats. Those of a partitioned one add up its partitions,
// which may be thousands, and so are read less often.
export function useStats(name, params) {
  const shape = usePoll(`${topicPath(name)}/partitions`, 5 * pollInterval);
  const partitioned = shape.data?.partitions > 0;
  const path = withQuery(`${topicPath(name)}/${partitioned ? 'partitioned-stats' : 'stats'}`, params);
  return { ...usePoll((shape.data || shape.error) && path, (partitioned ? 5 : 1) * pollInterval), partitioned };
}

export const subscriptionPath = (topic, name) => `${topicPath(topic)}/subscription/${encodeURIComponent(name)}`;
export const bundlePath = (bundle) => `admin/v2/namespaces/${escaped(bundle.namespace)}/${bundle.range}`;
