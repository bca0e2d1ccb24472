"""Traffic through Kafka while things break. The tests run each fault once, and `benchmarks.faults` runs many."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.servers.process import FULL_DISK_BYTES, limit_files
from tests.support.daemon import wait_until
from tests.support.streaming import QUICK_TAKEOVER, impossible_ids, messages

PATIENCE_SECONDS = 300
MOST_PARTITIONS = 6
NEVER_COUNTED = 200  # messages that expire, or whose transaction is aborted
# So that a frozen replica loses its locks soon after its partitions.
IMPATIENT_DATABASE = "?options=-c%20idle_in_transaction_session_timeout%3D8s"


class Storm(ExitStack):
    """Each fault sends one burst of records. There are two replicas on PostgreSQL, and one daemon on a folder."""

    def __init__(self, deployment, kafka, postgres, burst, seed):
        super().__init__()
        self.deployment, self._kafka, self._postgres, self._burst = deployment, kafka, postgres, burst
        self._random, self._partitions = random.Random(seed), 3
        self._topic = kafka.create(self._partitions)
        self._replicas, self.sent, self.expired = [], 0, 0
        deployment.configure(topic=self._topic)

    @property
    def faults(self):
        faults = [self.kill, self.freeze, self.join_and_leave, self.restart_broker, self.fill_disk]
        faults += [self.expire_offsets, self.create_topic_again, self.add_partition, self.abort_transaction]
        return [*faults, self.restart_database] if self._postgres else faults

    def begin(self):
        self._start_replicas()
        self._wait(lambda: all(replica.answers("/readyz") for replica in self._replicas))

    def settle(self):
        """Wait until all that was sent is stored, and check that nothing more is."""
        self._wait(lambda: self.deployment.total() >= self.sent and self._stored_to_the_end())
        counted, expected = (self.deployment.total(), self.deployment.total("expired")), (self.sent, self.expired)
        assert counted == expected, f"stored and expired are {counted}, and should be {expected}"

    def finish(self):
        self.settle()
        self.deployment.wait_for(self.sent)
        assert [replica.stop() for replica in self._replicas] == [0] * len(self._replicas)
        logged = [entry.id for entry in self.deployment.unfit_log()]
        assert len(logged) == len(set(logged)) == self.deployment.total("unfit")
        assert self.deployment.impossible_ages() == impossible_ids(self.sent)

    def kill(self):
        with self._traffic():
            self._replicas.pop(self._random.randrange(len(self._replicas))).kill()
            self._start_replicas()

    def freeze(self):
        with self._traffic():
            frozen = self._random.choice(self._replicas).process
            frozen.send_signal(signal.SIGSTOP)
        if self._postgres:  # the other one takes over
            self.settle()
        else:
            time.sleep(QUICK_TAKEOVER["session_timeout_ms"] / 1000)
        frozen.send_signal(signal.SIGCONT)

    def join_and_leave(self):
        with self._traffic():
            if self._postgres:
                self._start_replicas(extra=1)
            assert self._replicas.pop(0).stop() == 0
            self._start_replicas()

    def restart_broker(self):
        self._send()
        self._kafka.broker.stop()
        self._wait_for_trouble("kafka")
        self._kafka.broker.start()

    def restart_database(self):
        with self._traffic():
            self._postgres.stop()
            self._wait_for_trouble("store")
            self._postgres.start()

    def fill_disk(self):
        self.settle()
        if self._postgres:
            self._postgres.fill_disk()
        else:
            limit_files(self._replicas[0].process.pid, FULL_DISK_BYTES)
        self._send()
        self._wait_for_trouble("store")
        if self._postgres:
            self._postgres.stop()
            self._postgres.start()
        else:
            assert self.deployment.total() < self.sent
            limit_files(self._replicas[0].process.pid, None)

    def expire_offsets(self):
        self.settle()
        while self._replicas:
            self._replicas.pop().kill()
        self._kafka.send(self._topic, messages(NEVER_COUNTED), partition=0)
        self._kafka.expire(self._topic, 0, before=self._kafka.ends(self._topic)[0])
        self.expired += NEVER_COUNTED
        with self._traffic():
            self._start_replicas()
        self.settle()  # a broker that crashes now forgets the deletion, and serves the messages again

    def create_topic_again(self):
        """It is filled unseen, so that its offsets may be lower or higher than the old topic's."""
        self.settle()
        self._signal_all(signal.SIGSTOP)
        self._kafka.delete(self._topic)
        self._partitions = self._random.randint(1, 3)
        self._kafka.create(self._partitions, self._topic)
        self._send()
        self._signal_all(signal.SIGCONT)

    def add_partition(self):
        if self._partitions == MOST_PARTITIONS:
            self.create_topic_again()
            return
        self._partitions += 1
        self._kafka.grow(self._topic, self._partitions)
        self._send()

    def abort_transaction(self):
        with self._kafka.producer(transactional_id=self._topic) as producer:
            producer.init_transactions()
            for is_kept in (False, True, False):
                producer.begin_transaction()
                for number, message in enumerate(self._next_burst() if is_kept else messages(NEVER_COUNTED)):
                    producer.send(self._topic, message, partition=number % self._partitions)
                producer.flush()
                (producer.commit_transaction if is_kept else producer.abort_transaction)()

    @contextmanager
    def _traffic(self):
        """The fault comes at a random moment of a burst."""
        with ThreadPoolExecutor(1) as background:
            sending = background.submit(self._send)
            time.sleep(self._random.uniform(0.2, 1.5))
            yield
            sending.result()

    def _send(self):
        self._kafka.send(self._topic, self._next_burst())

    def _next_burst(self):
        self.sent += self._burst
        # Close enough in time that millions do not reach the future, whose times the daemon would not believe.
        return messages(self._burst, first=self.sent - self._burst, seconds_apart=1)

    def _start_replicas(self, extra=0):
        missing = (2 if self._postgres else 1) + extra - len(self._replicas)
        self._replicas += map(self.enter_context, [self.deployment.daemon() for _ in range(missing)])

    def _signal_all(self, number):
        for replica in self._replicas:
            replica.process.send_signal(number)

    def _stored_to_the_end(self):
        positions = {stream.name: stream.position for stream in self.deployment.overview().streams}
        return all(
            positions.get(f"{self._topic}/{number}") == end for number, end in self._kafka.ends(self._topic).items()
        )

    def _wait_for_trouble(self, component):
        def shows_it(replica):
            waiting_for = replica.http.get("/readyz").json()["waiting_for"]
            is_down = [
                sample.value == 0
                for sample in replica.samples()
                if sample.name == "driftgate_component_up" and sample.labels["component"] == component
            ]
            return f"{component}/default" in waiting_for and any(is_down)

        self._wait(lambda: all(map(shows_it, self._replicas)))

    def _wait(self, condition):
        wait_until(condition, PATIENCE_SECONDS)
