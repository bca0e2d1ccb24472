"""Handing records to people one at a time, and taking their answers. Replicas share the leases in the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from filters.errors import InputError
from monitor.durations import MINUTE
from monitor.ids import hash_id
from monitor.store import examples, kept, sample_labels, tasks
from monitor.store.examples import Decision, Outcome
from monitor.store.scope import Scope
from monitor.store.tasks import Purpose, Task
from monitor.truth.labelling import decisions
from monitor.truth.labelling.bench import Bench, Said
from monitor.truth.labelling.review import review

LEASE_SECONDS = 10 * MINUTE
MOST_SKIPS = 2  # people who pass a sampled record over, before it is handed out no more

Queue = Literal["sample", "harvest"]
PURPOSES: dict[Queue, tuple[Purpose, ...]] = {"sample": ("first", "second", "check"), "harvest": ("harvest",)}


@dataclass(frozen=True)
class Desk:
    bench: Bench
    scope: Scope  # from `Bench.writing`
    labeller: str

    def next_sampled(self, second_opinions: Sequence[int]) -> Task | None:
        """`second_opinions` are the sequences of records whose label surprised the accuracy check."""
        if held := self._held("sample"):
            return held
        self._ask_again(sample_labels.keys_of(self.scope, second_opinions))
        free = tasks.free_for(self.scope, self.labeller)
        fresh = None if free else tasks.next_request(self.scope)
        if free is None and fresh is None:
            return None
        if self._is_check_due() and (known := tasks.next_known(self.scope, self.labeller)) is not None:
            return self._lease(tasks.add(self.scope, "check", known))
        return self._lease(free.number if free else tasks.add(self.scope, "first", fresh or 0))

    def next_harvested(self, candidates: Sequence[int]) -> Task | None:
        """`candidates` are keys in the pool, the most useful first."""
        if held := self._held("harvest"):
            return held
        taken = {
            task.key
            for task in tasks.about(self.scope, PURPOSES["harvest"], candidates)
            if (task.done and task.label is None and task.holder == self.labeller)
            or (not task.done and task.leased_until >= self.scope.now)
        }
        undecided = kept.novel_repeats(self.scope)
        if (key := next((key for key in candidates if key in undecided and key not in taken), None)) is None:
            return None
        kept.hold_novel(self.scope, [key], LEASE_SECONDS)
        return self._lease(tasks.add(self.scope, "harvest", key))

    def answer(self, number: int, answer: str | None, outcome: Outcome = "labelled") -> None:
        """With no answer and no other outcome it is a skip. A second answer to one task corrects the first."""
        task = self._task(number)
        label = None if answer is None else self.bench.answers(self.scope).spelt(answer)
        if task.purpose == "harvest":
            self._finish(task.number, label if outcome == "labelled" else outcome)
            if label is not None or outcome != "labelled":
                decisions.decide(self.bench, self.scope, {task.key: Decision(outcome, label, self.labeller, "person")})
        elif task.purpose == "check":
            known, answers = tasks.known(self.scope, task.key), self.bench.answers(self.scope)
            self._finish(task.number, label, answers.agree(label, known[1]) if known and label is not None else None)
        else:
            self._finish(task.number, label)
            self._vote(task.key, label, "given")
            self._follow_up(task, label)

    def undo(self, number: int) -> None:
        """Take an answer or a skip back. Its record is the next that this person sees."""
        task = tasks.numbered(self.scope, number)
        if task is None or not task.done or task.holder != self.labeller:
            return
        tasks.change(self.scope, number, done=False, label=None, agreed=None, answered_at=self.scope.now)
        self._lease(number)
        if task.purpose == "harvest":
            example = examples.current(self.scope, "harvest", [task.key]).get(task.key)
            if example and example.labeller == self.labeller:
                decisions.withdraw(self.bench, self.scope, [task.key])
        elif task.purpose != "check":
            self._vote(task.key, None, "given")
            for other in tasks.about(self.scope, tasks.SAMPLED, [task.key]):
                if other.holder == tasks.FREE:
                    tasks.remove(self.scope, other.number)

    def rule(self, key: int, answer: str) -> None:
        """A supervisor's label, which stands whatever the others said."""
        label = self.bench.answers(self.scope).spelt(answer)
        self._finish(tasks.add(self.scope, "ruling", key), label)
        self._vote(key, label, "ruling")

    def _held(self, queue: Queue) -> Task | None:
        while task := tasks.held_by(self.scope, self.labeller, PURPOSES[queue]):
            is_lost = task.purpose == "harvest" and task.leased_until < self.scope.now  # it may be another's by now
            if not is_lost and content_of(self.scope, task) is not None:
                return self._lease(task.number)
            tasks.remove(self.scope, task.number)
        return None

    def _task(self, number: int) -> Task:
        task = tasks.numbered(self.scope, number)
        if task is None or task.purpose == "ruling":
            raise InputError("This record is no longer in the queue.")
        if task.holder == self.labeller:
            return task
        # The lease ran out and another person has it. Both answers count.
        return self._lease(tasks.add(self.scope, "second" if task.purpose == "first" else task.purpose, task.key))

    def _lease(self, number: int) -> Task:
        tasks.change(self.scope, number, holder=self.labeller, leased_until=self.scope.now + LEASE_SECONDS)
        return self._task(number)

    def _finish(self, number: int, label: str | None, agreed: bool | None = None) -> None:
        answered = {"done": True, "label": label, "agreed": agreed, "answered_at": self.scope.now}
        tasks.change(self.scope, number, holder=self.labeller, **answered)

    def _vote(self, key: int, label: str | None, origin: str) -> None:
        if (record := sample_labels.by_key(self.scope, key)) is None:
            raise InputError("This record has expired from the queue.")
        self.bench.tell_accuracy(self.scope, [Said(record.id, self.labeller, label, origin)])
        review(self.bench, self.scope, [record])

    def _follow_up(self, task: Task, label: str | None) -> None:
        handed = tasks.about(self.scope, tasks.SAMPLED, [task.key])
        if label is None:
            if all(other.done for other in handed) and sum(other.label is None for other in handed) < MOST_SKIPS:
                tasks.add(self.scope, task.purpose, task.key)
        elif _luck(f"second {task.key}") < self.bench.model.settings.labelling.second_share:
            self._ask_again([task.key])

    def _ask_again(self, keys: Sequence[int]) -> None:
        handed = tasks.about(self.scope, tasks.SAMPLED, keys)
        for key in sorted({*keys} - {task.key for task in handed if task.purpose != "first" or not task.done}):
            tasks.add(self.scope, "second", key)

    def _is_check_due(self) -> bool:
        last = tasks.last_done(self.scope, self.labeller, PURPOSES["sample"])
        return _luck(f"{self.labeller} {last and last.number}") < self.bench.model.settings.labelling.known_share


def content_of(scope: Scope, task: Task) -> bytes | None:
    """None if the record has expired, or has been decided about meanwhile."""
    if task.purpose == "check":
        known = tasks.known(scope, task.key)
        return known[0] if known else None
    if task.purpose == "harvest":
        novel = kept.novel_by_key(scope, [task.key]).get(task.key)
        return novel.content if novel else None
    record = sample_labels.by_key(scope, task.key)
    return record.content if record else None


def _luck(occasion: str) -> float:
    """Evenly spread between 0 and 1, with no pattern that a person could learn, and the same on every replica."""
    return hash_id(occasion) % 2**32 / 2**32
