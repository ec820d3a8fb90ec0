from gigachad.pipeline import scheduler


def test_cases_beyond_one_window_end_as_they_would_within_it(project, monkeypatch):
    def endings():
        project.record("--gigachad-runs=2")
        return [(row["task"], row["run"], row["ok"], row["final"]) for row in project.rows]

    project.tasks(["organ", "never", "wound", "fallback", "organ"])
    together = endings()
    monkeypatch.setattr(scheduler, "_CASES_AT_ONCE", 2)
    assert endings() == together
    finished = [task for _, task, _ in project.trace.results]
    assert finished.index("T01") < finished.index("T04")
