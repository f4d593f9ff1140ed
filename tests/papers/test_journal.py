from earmuff_experiments.papers.journal import Journal


def test_a_run_is_made_again_only_for_other_settings_or_a_torn_file(tmp_path):
    counter = iter(range(10))

    def once(settings):
        return Journal(tmp_path).once("run", settings, int, lambda: next(counter))

    assert [once({"seed": 0}), once({"seed": 1}), once({"seed": 0})] == [0, 1, 0]
    stored = Journal(tmp_path).path("run", {"seed": 0}).with_suffix(".json")
    stored.write_bytes(stored.read_bytes()[:10])
    assert [once({"seed": 0}), once({"seed": 0}), once({"seed": 1})] == [2, 2, 1]
