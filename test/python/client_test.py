"""What Pulsar's Python client must be able to do against a node.

python_test.go starts the node, with a message limit of 1 MiB, and runs this file.
"""

import os
import random
import re
import time
import unittest
import urllib.request

import pulsar
from pulsar import CompressionType, ConsumerType, InitialPosition, MessageId

URL = os.environ["PULSAR_URL"]
ADMIN_URL = os.environ["PULSAR_ADMIN_URL"]

# How long a message that must come may take, and how long one that must not
# come is waited for.
PATIENCE_MS = 20_000
SILENCE_MS = 300


def numbered(count):
    return [b"message-%03d" % i for i in range(count)]


def payloads(messages):
    return [message.data() for message in messages]


def now_ms():
    return time.time_ns() // 1_000_000


class Case(unittest.TestCase):
    """Gives each test a client and a topic of its own."""

    def setUp(self):
        self.topic = f"persistent://public/default/{self._testMethodName}"
        self.client = pulsar.Client(
            URL,
            operation_timeout_seconds=PATIENCE_MS // 1000,
            logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Warn),
        )
        self.addCleanup(self.client.close)

    def subscribe(self, topic=None, **options):
        return self.client.subscribe(topic or self.topic, "sub", **options)

    def send(self, contents, topic=None, **options):
        """Sends one entry for each payload, and returns their ids."""
        producer = self.client.create_producer(topic or self.topic, **options)
        ids = [producer.send(content) for content in contents]
        producer.close()
        return ids

    def receive(self, consumer, count):
        """Returns the next count messages, which must be all that there are."""
        messages = [consumer.receive(PATIENCE_MS) for _ in range(count)]
        self.assert_silent(consumer)
        return messages

    def receive_among(self, consumers, count):
        """Like receive, with one list for each consumer."""
        shares = [[] for _ in consumers]
        deadline = now_ms() + PATIENCE_MS
        while sum(map(len, shares)) < count:
            self.assertLess(now_ms(), deadline, f"got {[len(s) for s in shares]} of {count}")
            for consumer, share in zip(consumers, shares):
                try:
                    share.append(consumer.receive(10))
                except pulsar.Timeout:
                    continue
        for consumer in consumers:
            self.assert_silent(consumer)
        return shares

    def assert_silent(self, consumer):
        try:
            extra = consumer.receive(SILENCE_MS)
        except pulsar.Timeout:
            return
        self.fail(f"unexpected message {extra.message_id()}: {extra.data()[:40]}")


class Producing(Case):
    def test_plain(self):
        consumer = self.subscribe()
        producer = self.client.create_producer(self.topic)
        sent = producer.send(b"hello", properties={"a": "1"}, partition_key="k", event_timestamp=42)

        [got] = self.receive(consumer, 1)
        self.assertEqual(
            (got.data(), got.properties(), got.partition_key(), got.event_timestamp()),
            (b"hello", {"a": "1"}, "k", 42),
        )
        self.assertEqual(got.message_id(), sent)
        self.assertEqual(got.topic_name(), self.topic)

    def test_batched(self):
        consumer = self.subscribe()
        producer = self.client.create_producer(
            self.topic,
            batching_enabled=True,
            batching_max_messages=10,
            batching_max_publish_delay_ms=60_000,
        )
        results = []
        for content in numbered(35):
            producer.send_async(content, lambda result, _id: results.append(result))
        producer.flush()

        got = self.receive(consumer, 35)
        self.assertEqual(payloads(got), numbered(35))
        self.assertEqual([m.message_id().batch_index() for m in got], [i % 10 for i in range(35)])
        self.assertEqual(results, [pulsar.Result.Ok] * 35)

    def test_compressed(self):
        consumer = self.subscribe()
        for name in ("LZ4", "ZLib", "ZSTD", "SNAPPY"):
            with self.subTest(name):
                contents = [content * 500 for content in numbered(3)]
                self.send(contents, compression_type=getattr(CompressionType, name))
                self.assertEqual(payloads(self.receive(consumer, 3)), contents)

    def test_chunked(self):
        consumer = self.subscribe()
        large = random.Random(1).randbytes(3_500_000)
        with self.assertRaises(pulsar.MessageTooBig):
            self.send([large])
        self.send([large, b"after"], chunking_enabled=True)

        first, second = payloads(self.receive(consumer, 2))
        self.assertTrue(first == large, f"{len(first)} bytes arrived, and they are not those sent")
        self.assertEqual(second, b"after")

    def test_partitioned(self):
        request = urllib.request.Request(
            f"{ADMIN_URL}/admin/v2/{self.topic.replace('://', '/')}/partitions",
            data=b"3",
            headers={"Content-Type": "application/json"},
            method="PUT",
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(request, timeout=PATIENCE_MS / 1000).close()
        partitions = [f"{self.topic}-partition-{i}" for i in range(3)]
        self.assertEqual(self.client.get_topic_partitions(self.topic), partitions)

        consumer = self.subscribe()
        self.send(numbered(30))

        got = self.receive(consumer, 30)
        shares = [payloads(m for m in got if m.topic_name() == name) for name in partitions]
        # Round robin starts at a random partition.
        self.assertCountEqual(shares, [numbered(30)[i::3] for i in range(3)])

    def test_delayed(self):
        consumer = self.subscribe(consumer_type=ConsumerType.Shared)
        producer = self.client.create_producer(self.topic)
        due = now_ms() + 3000
        producer.send(b"later", deliver_at=due)
        producer.send(b"now")

        self.assertEqual(consumer.receive(PATIENCE_MS).data(), b"now")
        self.assertEqual(consumer.receive(PATIENCE_MS).data(), b"later")
        self.assertGreaterEqual(now_ms(), due)
        self.assert_silent(consumer)


class Subscribing(Case):
    def pair(self, consumer_type):
        return [self.subscribe(consumer_type=consumer_type, consumer_name=name) for name in "ab"]

    def test_exclusive(self):
        first = self.subscribe()
        with self.assertRaises(pulsar.ConsumerBusy):
            self.subscribe()
        self.send(numbered(6))
        got = self.receive(first, 6)
        self.assertEqual(payloads(got), numbered(6))

        for message in got[::2]:
            first.acknowledge(message)
        first.close()
        self.assertEqual(payloads(self.receive(self.subscribe(), 3)), numbered(6)[1::2])

    def test_failover(self):
        active, standby = self.pair(ConsumerType.Failover)
        self.send(numbered(10))
        got = self.receive(active, 10)
        self.assertEqual(payloads(got), numbered(10))
        self.assert_silent(standby)

        active.acknowledge_cumulative(got[3])
        active.close()
        self.assertEqual(payloads(self.receive(standby, 6)), numbered(10)[4:])

    def test_shared(self):
        consumers = self.pair(ConsumerType.Shared)
        self.send(numbered(100))

        a, b = self.receive_among(consumers, 100)
        self.assertEqual(sorted(payloads(a + b)), numbered(100))
        self.assertTrue(a and b, "one consumer got everything")

    def test_key_shared(self):
        consumers = self.pair(ConsumerType.KeyShared)
        producer = self.client.create_producer(self.topic)
        keys = [f"key-{i}" for i in range(30)]
        for content in numbered(4):
            for key in keys:
                producer.send(content, partition_key=key)

        a, b = self.receive_among(consumers, 4 * len(keys))
        for key in keys:
            shares = [payloads(m for m in share if m.partition_key() == key) for share in (a, b)]
            self.assertCountEqual(shares, [numbered(4), []], key)
        self.assertTrue(a and b, "one consumer got every key")

    def test_negative_ack(self):
        consumer = self.subscribe(
            consumer_type=ConsumerType.Shared, negative_ack_redelivery_delay_ms=200
        )
        self.send(numbered(3))
        first, refused, last = self.receive(consumer, 3)
        self.assertEqual(refused.redelivery_count(), 0)
        consumer.acknowledge(first)
        consumer.acknowledge(last)

        for count in (1, 2):
            consumer.negative_acknowledge(refused)
            [refused] = self.receive(consumer, 1)
            self.assertEqual((refused.data(), refused.redelivery_count()), (numbered(3)[1], count))

    def test_redelivery(self):
        consumer = self.subscribe()
        self.send(numbered(4))
        self.assertEqual(payloads(self.receive(consumer, 4)), numbered(4))

        consumer.redeliver_unacknowledged_messages()
        self.assertEqual(payloads(self.receive(consumer, 4)), numbered(4))

    def test_pattern(self):
        for suffix in ("in-1", "in-2", "out-1"):
            self.send([suffix.encode()], topic=f"{self.topic}-{suffix}")
        consumer = self.subscribe(
            re.compile(f"{self.topic}-in-.*"), initial_position=InitialPosition.Earliest
        )
        self.assertCountEqual(
            [(m.topic_name(), m.data()) for m in self.receive(consumer, 2)],
            [(f"{self.topic}-in-1", b"in-1"), (f"{self.topic}-in-2", b"in-2")],
        )


class Positioning(Case):
    def read_available(self, reader):
        contents = []
        while reader.has_message_available():
            contents.append(reader.read_next(PATIENCE_MS).data())
        return contents

    def test_reader(self):
        reader = self.client.create_reader(self.topic, MessageId.earliest)
        self.assertEqual(self.read_available(reader), [])
        ids = self.send(numbered(10))
        self.assertEqual(self.read_available(reader), numbered(10))

        after = self.client.create_reader(self.topic, ids[6])
        self.assertEqual(self.read_available(after), numbered(10)[7:])

    def test_seek_by_id(self):
        # Without the option the client itself drops the message sought.
        consumer = self.subscribe(start_message_id_inclusive=True)
        ids = self.send(numbered(10))
        self.assertEqual(payloads(self.receive(consumer, 10)), numbered(10))

        consumer.seek(ids[4])
        self.assertEqual(payloads(self.receive(consumer, 6)), numbered(10)[4:])

    def test_seek_by_time(self):
        consumer = self.subscribe()
        self.send(numbered(10)[:5])
        time.sleep(0.01)  # Publish times count milliseconds.
        self.send(numbered(10)[5:])
        got = self.receive(consumer, 10)

        consumer.seek(got[5].publish_timestamp())
        self.assertEqual(payloads(self.receive(consumer, 5)), numbered(10)[5:])


if __name__ == "__main__":
    unittest.main()
