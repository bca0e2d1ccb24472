import numpy as np
import polars as pl
from scipy.stats import chi2_contingency, ks_2samp

from filters.records import Records
from filters.table.learning import GROUP_SIZE
from tests.filters.people import SOUND, broken, gate_of, learn, people


def judged(gate, table):
    return gate.judge(Records.from_frame(table))


def test_fields_that_do_not_go_together_are_named(gate):
    assert gate.check(SOUND)
    reasons = gate.check(SOUND | {"currency": "USD"}).reasons
    assert {(reason.assumption, reason.field) for reason in reasons} == {
        ("combination", "country"),
        ("combination", "currency"),
    }
    assert "currency: 'USD' does not go with the other fields, above all country ('pl')" in [
        reason.message for reason in reasons
    ]
    assert {reason.field for reason in gate.check(SOUND | {"height": 190, "weight": 55}).reasons} & {"height", "weight"}


def test_a_field_that_contradicts_two_others_is_blamed_alone():
    table = people(1_000).select("country", "age", prefix=pl.col("country") + "-", domain="." + pl.col("country"))
    record = {"country": "de", "age": 40, "prefix": "de-", "domain": ".pl"}
    assert broken(gate_of(learn(table)), record) == [("combination", "domain")]


def test_it_flags_the_stated_share_of_fresh_records_and_most_of_a_bad_join(learned, gate):
    fresh = people(20_000, seed=1)
    assert 0.001 < 1 - judged(gate, fresh).fit.mean() < 0.008
    assert 0.04 < 1 - judged(gate_of(learned, combinations={"share": 0.05}), fresh).fit.mean() < 0.06
    assert judged(gate, fresh.with_columns(pl.col("currency").shuffle(0))).fit.mean() < 0.35


def test_values_that_never_meet_are_refused_however_much_else_there_is_to_learn():
    random = np.random.default_rng(0)
    measures = np.sin(random.normal(size=(3_000, 3)) @ random.normal(size=(3, 18))) + random.normal(0, 0.1, (3_000, 18))
    table = people(3_000).select("country", "currency").hstack(pl.DataFrame(measures))
    gate = gate_of(learn(table[:2_500]))
    mixed = table[2_500:].filter(pl.col("currency") != "PLN").with_columns(currency=pl.lit("PLN"))
    blamed = [{reason.field for reason in reasons} for reasons in judged(gate, mixed).reasons.values()]
    assert sum(bool(fields & {"country", "currency"}) for fields in blamed) > 0.95 * len(mixed)
    assert judged(gate, table[2_500:]).fit.mean() > 0.98


def test_a_rare_but_coherent_record_passes(gate):
    assert gate.check(SOUND | {"height": 199, "weight": 97})


def test_an_impossible_value_is_blamed_alone_and_is_novel(gate):
    assert broken(gate, SOUND | {"height": 9_000}) == [("range", "height")]
    assert gate.check(SOUND | {"luck": 50}).novelty > gate.check(SOUND).novelty + 2


def test_it_can_warn_or_be_off_while_drift_keeps_its_signals(learned):
    odd = pl.DataFrame([SOUND | {"currency": "USD"}])
    warned, off = (judged(gate_of(learned, combinations={"action": action}), odd) for action in ("warn", "off"))
    assert (warned.fit[0], len(warned.warnings), off.findings) == (True, 1, [])
    assert [signal.name for signal in off.signals] == [signal.name for signal in learned.verdicts.signals]


def test_only_related_fields_have_a_surprise(learned):
    blamed = {signal.field for signal in learned.verdicts.signals}
    assert blamed == {"height", "weight", "country", "currency", None}


def test_held_out_signals_are_distributed_as_fresh_ones_even_with_duplicates():
    rows = 1_500
    learned = learn(pl.concat([people(rows)] * 3))
    fresh = judged(gate_of(learned), people(30_000, seed=2))
    for held_out, live in zip(learned.verdicts.signals, fresh.signals, strict=True):
        if held_out.groups:
            counts = [
                np.bincount(values, minlength=len(live.groups)) for values in (held_out.values[:rows], live.values)
            ]
            assert chi2_contingency(counts).pvalue > 0.001
        else:
            assert ks_2samp(held_out.values[:rows], live.values).pvalue > 0.001, held_out.name


def test_a_table_of_few_distinct_records_refuses_none_of_them():
    learned = learn(people(2_000).select("country", "currency"))
    assert learned.verdicts.fit.all()
    assert not gate_of(learned).check({"country": "uk", "currency": "PLN"})


def test_unrelated_fields_refuse_nothing():
    random = np.random.default_rng(0)
    learned = learn(pl.DataFrame(random.normal(size=(2_000, 5))))
    assert not gate_of(learned).check_frame(pl.DataFrame(random.normal(size=(5_000, 5))))["fit"].not_().any()
    assert any("one by one" in note for note in learned.notes)


def test_a_class_that_is_odd_by_nature_is_not_turned_away():
    frauds = people(15, seed=3).with_columns(weight=pl.col("weight") - 25)
    classes = Records({"label": ["honest"] * 3_000 + ["fraud"] * 15}, 3_015).words("label")
    learned = learn(pl.concat([people(3_000), frauds]), classes=classes)
    assert learned.assumptions.combinations.action == "warn"
    assert any("'fraud'" in note and "only warns" in note for note in learned.notes)
    assert learned.verdicts.fit[3_000:].all()


def test_refusals_are_reported_by_class_and_chance_demotes_nothing():
    classes = Records({"label": [f"class {row % 150}" for row in range(3_000)]}, 3_000).words("label")
    learned = learn(people(3_000), classes=classes)
    assert learned.assumptions.combinations.action == "refuse"
    assert "By true class" in learned.notes[-1]


def test_too_few_rows_for_a_threshold_still_rank_odd_combinations_first():
    learned = learn(people(150))
    odd = gate_of(learned).check(SOUND | {"currency": "USD"})
    assert odd.fit
    assert odd.novelty > np.quantile(learned.verdicts.novelty, 0.95)
    assert any("only raise the novelty" in note for note in learned.notes)


def test_twenty_rows_give_rules_and_a_novelty():
    gate = gate_of(learn(people(20)))
    assert gate.check(SOUND | {"height": 120, "weight": 130}).novelty > gate.check(SOUND).novelty


def test_wide_tables_are_divided_so_that_related_fields_stay_together():
    random = np.random.default_rng(0)
    causes = random.normal(size=(2_000, 30))
    values = np.hstack([causes, causes + random.normal(0, 0.1, causes.shape)])
    groups = learn(pl.DataFrame(values)).model.table.groups
    assert max(len(group.inputs) for group in groups) <= GROUP_SIZE
    assert sorted(place for group in groups for place in group.judged) == list(range(60))
