from tests.support.daemon import RunningDaemon, wait_until


def test_the_demo_computes_each_alarm_in_its_scene_and_serves_metrics(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    with RunningDaemon(tmp_path, "--speed", "100", command="demo", environment=offline) as demo:
        wait_until(lambda: "That is the story" in demo.log, seconds=300)
        for model, kind in [
            ("loans", "data_drift"),
            ("loans", "concept_drift"),
            ("loans", "accuracy_decay"),
            ("assistant", "data_drift"),
        ]:
            wait_until(lambda model=model, kind=kind: demo.metric("driftgate_alarm", model=model, kind=kind))
        assert demo.metric("driftgate_alarm", model="deliveries") == 0
        assert demo.stop() == 0
        told = demo.log
    assert " firing " not in told[: told.index("A faulty release")]
    assert "loans: unfit_rate firing" in told
    assert "loans: unfit_rate resolved" in told
    assert told.index("A downturn") < told.index("loans: concept_drift firing")
